package redacted

import (
	"crypto/rand"
	"errors"
	"fmt"
	"math/big"
	"slices"
	"strings"
)

// ErrMalformedPIN never quotes the text that it refuses.
var ErrMalformedPIN = errors.New("a PIN is exactly six digits, 0 to 9")

// PIN is a two-step verification PIN. The zero value holds none.
type PIN struct{ Text }

// ParsePIN accepts exactly six ASCII digits.
func ParsePIN(s string) (PIN, error) {
	if len(s) != 6 || strings.Trim(s, "0123456789") != "" {
		return PIN{}, ErrMalformedPIN
	}
	return PIN{New(s)}, nil
}

// DrawPIN returns a random PIN that is neither trivial nor among earlier.
func DrawPIN(earlier []PIN) PIN {
	for {
		n, _ := rand.Int(rand.Reader, big.NewInt(1_000_000)) // crypto/rand does not fail
		pin := PIN{New(fmt.Sprintf("%06d", n))}
		if !pin.Trivial() && !slices.ContainsFunc(earlier, pin.Equal) {
			return pin
		}
	}
}

// Equal compares two PINs in constant time.
func (p PIN) Equal(other PIN) bool { return p.Text.Equal(other.Text) }

// Trivial reports whether p is among a guesser's first tries: a run up or
// down (123456), a repeated group (121212, 123123), or doubled or tripled
// digits (112233, 111222).
func (p PIN) Trivial() bool {
	d := p.Expose()
	if d == "" {
		return false
	}
	up, down := "01234567890", "09876543210"
	return strings.Contains(up, d) || strings.Contains(down, d) ||
		d[:3] == d[3:] || d[:4] == d[2:] ||
		d[0] == d[1] && d[2] == d[3] && d[4] == d[5] ||
		d[:2] == d[1:3] && d[3:5] == d[4:]
}

// UnmarshalText takes the six digits in clear.
func (p *PIN) UnmarshalText(b []byte) (err error) {
	*p, err = ParsePIN(string(b))
	return err
}
