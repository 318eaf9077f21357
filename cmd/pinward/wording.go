package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/nyaruka/phonenumbers"

	"github.com/pinward/pinward/cmd/internal/client"
	"github.com/pinward/pinward/cmd/internal/terminal"
)

// The functions that build a phrase from parts drop the parts that are empty.

func join(separator string, parts ...string) string {
	return strings.Join(slices.DeleteFunc(slices.Clone(parts), func(p string) bool { return p == "" }), separator)
}

func prefixed(prefix, text string) string { return when(text != "", prefix+text) }

func aside(text, remark string) string { return join(" ", text, when(remark != "", "("+remark+")")) }

func when(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}

func count(n int64, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return fmt.Sprint(n, " ", many)
}

func clock(t time.Time) string { return when(!t.IsZero(), t.UTC().Format("2006-01-02 15:04:05 MST")) }

// soon is a time to come, without its date if that is today's.
func soon(t time.Time) string {
	day := t.UTC().Format(time.DateOnly)
	return join(" ", when(day != time.Now().UTC().Format(time.DateOnly), day), t.UTC().Format("15:04 MST"))
}

func digits(text string) string {
	return strings.Map(func(r rune) rune {
		if r < '0' || r > '9' {
			return -1
		}
		return r
	}, text)
}

// e164 is a phone number as a REF. People write 00 for the plus sign, and (0)
// for a digit that is not dialled from abroad.
func e164(phone string) string {
	return prefixed("+", strings.TrimPrefix(digits(strings.Replace(phone, "(0)", "", 1)), "00"))
}

// formatPhone groups a number's digits as its country does. It never changes
// them: Meta's spelling may have a digit that libphonenumber would drop.
func formatPhone(phone string) string {
	parsed, err := phonenumbers.Parse(e164(phone), "")
	if err != nil {
		return phone
	}
	if formatted := phonenumbers.Format(parsed, phonenumbers.INTERNATIONAL); e164(formatted) == e164(phone) {
		return formatted
	}
	return phone
}

// numberName is what people call a number.
func numberName(n client.Number) string {
	return cmp.Or(formatPhone(n.DisplayPhoneNumber), n.PhoneNumberID, n.ID)
}

func numberTitle(n client.Number) string { return join("  ", numberName(n), n.VerifiedName) }

func pinText(state client.PINState, evidence string) terminal.Text {
	text := terminal.Text{Value: join(": ", string(state), evidence), Tone: terminal.Caution}
	switch state {
	case client.PINStateConfirmed, client.PINStateAccepted:
		text.Tone = terminal.Good
	case client.PINStateMismatch, client.PINStateUncertain, client.PINStateMissing:
		text.Tone = terminal.Bad
	}
	return text
}

func servingText(serving client.Serving) terminal.Text {
	text := terminal.Text{Value: string(serving)}
	switch serving {
	case client.ServingFlowing:
		text.Tone = terminal.Good
	case client.ServingLimited:
		text.Tone = terminal.Caution
	case client.ServingBlocked, client.ServingUnregistered:
		text.Tone = terminal.Bad
	}
	return text
}

func knownBy(handles []string, outside bool) string {
	return join(", ", strings.Join(handles, ", "), when(outside, "people outside Pinward"))
}
