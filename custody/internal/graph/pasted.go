package graph

import (
	"encoding/json"
	"regexp"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/pinward/pinward/custody/internal/redacted"
)

// These keep the search quick on any input.
const (
	maxSearchDepth = 16
	maxFalseStarts = 32
)

var (
	// codeInText lists the ways that prose, or JSON cut short, gives a code.
	codeInText = []*regexp.Regexp{
		regexp.MustCompile(`\(#(\d{1,9})(?:/(\d{1,9}))?\).*`),
		regexp.MustCompile(`(?i)\b(?:error[ _]?code|["']code|code["']|error)["']?[ :=]+["']?(\d{1,9})(?:/(\d{1,9}))?\b.*`),
		regexp.MustCompile(`^\s*#?(\d{1,9})(?:/(\d{1,9}))?\s*$`),
	}
	subcodeInText = regexp.MustCompile(`(?i)subcode["']?[ :=]+["']?(\d{1,9})\b`)

	// secretShape matches what could be a PIN, a code, a token, an app secret or
	// a proof.
	secretShape = regexp.MustCompile(`\b(?:\d{3}-?\d{3}|EAA[\w-]{16,}|[0-9a-f]{32}|[0-9a-f]{64})\b`)
)

// ParseError finds a Graph error in what a person pasted: a whole reply, its
// inner object, a webhook, any of those inside a log line, or text such as
// "(#133005) ...". It reports false if it finds no code.
//
// It is for explaining only: it guesses, which a [Session] never does. As the
// paste's secrets are unknown, whatever has the shape of one is masked.
func ParseError(body []byte) (*Error, bool) {
	text := string(body)
	unescaped := strings.ReplaceAll(text, `\"`, `"`)
	for _, candidate := range []string{text, unescaped} {
		if e := searchText(candidate, maxSearchDepth); e != nil {
			return e, true
		}
	}
	return parseProse(unescaped)
}

// searchText tries each JSON object in text.
func searchText(text string, depth int) *Error {
	for falseStarts := 0; falseStarts < maxFalseStarts; {
		start := strings.IndexByte(text, '{')
		if start < 0 {
			break
		}
		var object json.RawMessage
		if json.NewDecoder(strings.NewReader(text[start:])).Decode(&object) != nil {
			falseStarts++
			text = text[start+1:]
			continue
		}
		if e := searchJSON(gjson.ParseBytes(object), true, depth); e != nil {
			return e
		}
		text = text[start+len(object):]
	}
	return nil
}

// searchJSON looks inside v first, since a log record around an error may have
// a code of its own. Then it tries v itself, if v stands where an error could.
func searchJSON(v gjson.Result, couldBeError bool, depth int) *Error {
	switch {
	case depth == 0:
		return nil
	case v.Type != gjson.JSON:
		return searchText(v.Str, depth-1)
	}
	for key, child := range v.ForEach {
		inPlace := key.Str == "error" || key.Str == "errors" || v.IsArray() && couldBeError
		if e := searchJSON(child, inPlace, depth-1); e != nil {
			return e
		}
	}
	if couldBeError && v.Get("code").Exists() {
		if e := readError(v, maskShapes); e.HasCode {
			return e
		}
	}
	return nil
}

func parseProse(text string) (*Error, bool) {
	for _, pattern := range codeInText {
		match := pattern.FindStringSubmatch(text)
		if match == nil {
			continue
		}
		e := &Error{HasCode: true, Message: cleaner(maskShapes).text(match[0])}
		e.Code, _ = strconv.Atoi(match[1])
		e.Subcode, _ = strconv.Atoi(match[2]) // 0 if absent
		if named := subcodeInText.FindStringSubmatch(text); named != nil {
			e.Subcode, _ = strconv.Atoi(named[1])
		}
		return e, true
	}
	return nil, false
}

// maskShapes spares Meta's own codes, which have six digits like a PIN and all
// begin with 13 or 14.
func maskShapes(s string) string {
	return secretShape.ReplaceAllStringFunc(s, func(match string) string {
		if n, err := strconv.Atoi(match); err == nil && n >= 130_000 && n < 150_000 {
			return match
		}
		return redacted.Mask
	})
}
