// Package redacted holds secrets in types that print, log and marshal as
// "[redacted]". The secret leaves only through a call to Expose.
package redacted

import (
	"crypto/subtle"
	"log/slog"
)

// Mask is what a secret looks like from outside.
const Mask = "[redacted]"

// Text is a secret of any shape, such as an access token. The zero value holds
// none.
type Text struct {
	// A pointer, because fmt prints a string in an unexported field in clear
	// without asking its String method.
	value *string
}

// New wraps s. The empty string gives the zero Text.
func New(s string) Text {
	if s == "" {
		return Text{}
	}
	return Text{&s}
}

// Expose returns the secret in clear.
func (t Text) Expose() string {
	if t.value == nil {
		return ""
	}
	return *t.value
}

// IsZero reports whether t holds no secret.
func (t Text) IsZero() bool { return t.value == nil }

// Equal compares two secrets in constant time.
func (t Text) Equal(other Text) bool {
	return subtle.ConstantTimeCompare([]byte(t.Expose()), []byte(other.Expose())) == 1
}

func (Text) String() string { return Mask }

// LogValue implements [slog.LogValuer].
func (Text) LogValue() slog.Value { return slog.StringValue(Mask) }

// MarshalText yields the mask, so that a secret cannot be stored by accident.
func (Text) MarshalText() ([]byte, error) { return []byte(Mask), nil }

// UnmarshalText takes the secret in clear.
func (t *Text) UnmarshalText(b []byte) error {
	*t = New(string(b))
	return nil
}
