package graph

import (
	"cmp"
	"encoding/json"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/tidwall/gjson"

	"github.com/pinward/pinward/custody/internal/redacted"
)

const (
	maxText      = 1000 // bytes in any one string from Meta
	maxJSON      = 2000 // bytes in a JSON value passed on
	maxJSONDepth = 8
	ellipsis     = "…"
)

// cleaner makes Meta's text safe to store, log and print. It is the function
// that masks secrets; its methods do the rest.
type cleaner func(string) string

// scrubbing returns a cleaner that masks secrets, also in the spellings that an
// echo might give them.
func scrubbing(secrets ...redacted.Text) cleaner {
	var spellings []string
	for _, secret := range secrets {
		s := secret.Expose()
		if s == "" {
			continue
		}
		spellings = append(spellings, s, url.QueryEscape(s))
		if len(s) == 6 && isDigits(s) {
			spellings = append(spellings, s[:3]+"-"+s[3:], s[:3]+" "+s[3:])
		}
	}
	// Longest first, so that a secret which begins another leaves no tail of it.
	slices.SortFunc(spellings, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	var pairs []string
	for _, s := range spellings {
		pairs = append(pairs, s, redacted.Mask)
	}
	return strings.NewReplacer(pairs...).Replace
}

// text returns s as one bounded line of valid UTF-8 with no secret in it. The
// order matters: dropping a character can join a secret's halves, and cutting
// first could leave most of one.
func (mask cleaner) text(s string) string {
	s = strings.Map(printable, strings.ToValidUTF8(s, ""))
	return truncate(mask(strings.TrimSpace(s)), maxText)
}

// hides reports whether n spells out a secret.
func (mask cleaner) hides(n int) bool {
	digits := strconv.Itoa(n)
	return mask(digits) != digits
}

// object writes the members of v, but for those named in omit, as compact and
// bounded JSON. When they do not fit, their beginning is kept as a string.
func (mask cleaner) object(v gjson.Result, omit ...string) string {
	s := mask.members(v, maxJSONDepth, omit)
	if len(s) > maxJSON {
		// Quoting at most doubles text that was JSON already.
		return `{"truncated":` + quote(truncate(s, maxJSON/3)) + "}"
	}
	return s
}

func (mask cleaner) members(v gjson.Result, depth int, omit []string) string {
	var parts []string
	for key, value := range v.ForEach {
		if !slices.Contains(omit, key.Str) {
			parts = append(parts, quote(mask.text(key.Str))+":"+mask.value(value, depth))
		}
	}
	return "{" + strings.Join(parts, ",") + "}"
}

func (mask cleaner) value(v gjson.Result, depth int) string {
	switch {
	case v.Type == gjson.JSON && depth == 0:
		return quote(ellipsis)
	case v.IsObject():
		return mask.members(v, depth-1, nil)
	case v.IsArray():
		var parts []string
		for _, element := range v.Array() {
			parts = append(parts, mask.value(element, depth-1))
		}
		return "[" + strings.Join(parts, ",") + "]"
	case v.Type == gjson.String, mask(v.Raw) != v.Raw:
		return quote(mask.text(literal(v)))
	}
	return v.Raw
}

func quote(s string) string {
	quoted, _ := json.Marshal(s) // a string always marshals
	return string(quoted)
}

// printable turns line breaks into spaces, and drops what could steer a
// terminal or reorder the text around it.
func printable(r rune) rune {
	switch {
	case unicode.IsSpace(r):
		return ' '
	case unicode.In(r, unicode.Cc, unicode.Bidi_Control):
		return -1
	}
	return r
}

func truncate(s string, limit int) string {
	if len(s) <= limit {
		return s
	}
	return strings.ToValidUTF8(s[:limit-len(ellipsis)], "") + ellipsis
}
