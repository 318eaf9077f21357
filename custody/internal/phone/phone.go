// Package phone matches phone numbers across the ways that people and Meta
// spell them.
package phone

import (
	"errors"
	"regexp"
	"strings"

	"github.com/nyaruka/phonenumbers"
)

var (
	spelling  = regexp.MustCompile(`^[(\p{Cf}]*\+?[0-9\p{Zs}\p{Pd}\p{Cf}()./]+$`)
	nonDigits = regexp.MustCompile(`[^0-9]`)
	// Mobile numbers that exist with and without one digit: Mexico's 521,
	// Argentina's 549 and Brazil's ninth digit.
	optionalDigit = regexp.MustCompile(`^(?:(52)1(\d{10})|(54)9(\d{10})|(55\d\d)9([6-9]\d{7}))$`)
)

// ErrMalformed never quotes the text that it refuses.
var ErrMalformed = errors.New("a phone number begins with + and its country code, as in +1 650-253-0000")

// Key returns the same digits for every spelling of a number. Without a plus
// sign the number must be a valid one, or else it may lack its country code.
// With one it need not be: Meta's test numbers are not.
func Key(number string) (string, error) {
	number = strings.TrimSpace(number)
	if !spelling.MatchString(number) {
		return "", ErrMalformed
	}
	digits := Digits(strings.Replace(number, "(0)", "", 1))
	digits, dialled := strings.CutPrefix(digits, "00")
	if len(digits) < 7 || len(digits) > 15 || digits[0] == '0' {
		return "", ErrMalformed
	}
	key := MetaKey(digits)
	if !dialled && !strings.Contains(number, "+") && !valid(digits) && !valid(key) && !strings.HasPrefix(digits, "1555") {
		return "", ErrMalformed
	}
	return key, nil
}

// MetaKey is Key for a number from Meta, which always has its country code.
func MetaKey(number string) string {
	return optionalDigit.ReplaceAllString(Digits(number), "$1$2$3$4$5$6")
}

// Digits drops everything else from s.
func Digits(s string) string { return nonDigits.ReplaceAllString(s, "") }

func valid(digits string) bool {
	n, err := phonenumbers.Parse("+"+digits, "")
	return err == nil && phonenumbers.IsValidNumber(n)
}
