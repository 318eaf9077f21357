package intake

import (
	"errors"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/nyaruka/phonenumbers"
)

// maxCell is far above any real value, and keeps one cell from making a
// request too large for the rows that travel with it.
const maxCell = 4096

var (
	exponent     = regexp.MustCompile(`^\+?\d+([.,]\d+)?[eE][+-]?\d+$`)
	formulaError = regexp.MustCompile(`^#(N/A|(REF|VALUE|NUM|NULL|DIV/0|ERROR|SPILL)!|NAME\?|#{2,})$`)
	zeroFraction = regexp.MustCompile(`^(\d+)[.,]00?$`)
	thousands    = regexp.MustCompile(`^\d{1,3}([ ,.'-]\d{3})+$`)
	phoneShaped  = regexp.MustCompile(`^\(?\+?[\d ()./\p{Pd}]+$`)

	errExponent = errors.New("a spreadsheet has rounded this number, and digits are lost; format the column as text and enter it again")
	errShortPIN = errors.New("has fewer than six digits; a spreadsheet may have dropped a leading zero: format the column as text and enter it again")
)

// placeholders are what people write in a cell whose value they do not have.
var placeholders = []string{"-", "--", "–", "—", "?", "??", "???", "n/a", "na", "none", "null", "unknown", "not known", "missing", "lost", "tbd", "tbc"}

func isPlaceholder(cell string) bool { return slices.Contains(placeholders, strings.ToLower(cell)) }

// checkCell refuses what no column may hold.
func checkCell(cell string) error {
	switch {
	case len(cell) > maxCell:
		return errors.New("is longer than 4,096 bytes")
	case strings.ContainsRune(cell, unicode.ReplacementChar):
		return errors.New("is not UTF-8; save the file as CSV UTF-8")
	case formulaError.MatchString(cell):
		return errors.New("holds a spreadsheet's error in place of a value")
	}
	return nil
}

func allDigits(text string) bool { return text != "" && strings.Trim(text, "0123456789") == "" }

func digitsOf(text string) string {
	return strings.Map(func(r rune) rune {
		if r < '0' || r > '9' {
			return -1
		}
		return r
	}, text)
}

// wholeNumber undoes the number formats that lose nothing: 1,234 and 1234.0.
func wholeNumber(cell string) string {
	if thousands.MatchString(cell) {
		return digitsOf(cell)
	}
	return zeroFraction.ReplaceAllString(cell, "$1")
}

func parsePIN(cell string) (string, error) {
	switch pin := wholeNumber(cell); {
	case isPlaceholder(cell):
		return "", nil
	case exponent.MatchString(cell):
		return "", errExponent
	case allDigits(pin) && len(pin) < 6:
		return "", errShortPIN
	case allDigits(pin) && len(pin) == 6:
		return pin, nil
	}
	return "", errors.New("is not six digits; leave the cell empty if nobody knows the PIN")
}

func parseID(cell string) (string, error) {
	switch id := wholeNumber(cell); {
	case isPlaceholder(cell):
		return "", nil
	case exponent.MatchString(cell):
		return "", errExponent
	case !allDigits(id):
		return "", errors.New("is not an id of Meta's, which has only digits")
	case len(id) <= 6:
		return "", errors.New("is too short for an id of Meta's")
	case len(id) > 32:
		return "", errors.New("is too long for an id of Meta's")
	default:
		return id, nil
	}
}

// parsePhone returns a plus sign and digits. A spreadsheet drops the plus
// sign, so digits without one pass if they are a valid international number.
func parsePhone(cell string) (string, error) {
	switch {
	case isPlaceholder(cell):
		return "", nil
	case exponent.MatchString(cell):
		return "", errExponent
	case strings.HasPrefix(cell, "-"):
		return "", errors.New("a spreadsheet has worked this phone number out as a sum; format the column as text and enter it again")
	case !phoneShaped.MatchString(cell):
		return "", errors.New("is not a phone number")
	}
	digits, marked := strings.CutPrefix(digitsOf(strings.Replace(wholeNumber(cell), "(0)", "", 1)), "00")
	marked = marked || strings.Contains(cell, "+")
	switch {
	case len(digits) < 7 || len(digits) > 15:
		return "", errors.New("is not a phone number, which has 7 to 15 digits")
	case digits[0] == '0', !marked && (cell[0] == '(' || !validPhone(digits)):
		return "", errors.New("needs a plus sign and its country code")
	}
	return "+" + digits, nil
}

func validPhone(digits string) bool {
	n, err := phonenumbers.Parse("+"+digits, "")
	return err == nil && phonenumbers.IsValidNumber(n)
}

// parseLabel reads text that will be shown and logged, on one line.
func parseLabel(cell string) (string, error) {
	switch {
	case len(cell) == 6 && allDigits(cell):
		return "", errors.New("is six digits, and may be a PIN in the wrong column")
	case len(cell) > 256:
		return "", errors.New("is longer than 256 bytes")
	}
	return strings.Join(strings.Fields(cell), " "), nil
}

// parseName is parseLabel where a placeholder would be taken for a name.
func parseName(cell string) (string, error) {
	if isPlaceholder(cell) && !strings.EqualFold(cell, "na") {
		return "", nil
	}
	return parseLabel(cell)
}
