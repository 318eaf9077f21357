package api

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"unicode/utf8"
)

// checkBody refuses what a JSON decoder lets through by dropping or altering a
// part: text after the object, bytes that are not UTF-8, a member given twice.
// It leaves the body to be read again.
func checkBody(r *http.Request) error {
	body, err := io.ReadAll(r.Body)
	r.Body = io.NopCloser(bytes.NewReader(body))
	switch {
	case err != nil || len(body) == 0:
		return err
	case !utf8.Valid(body) || !json.Valid(body):
		return malformed("body", "The body must be one JSON object, in UTF-8.")
	}
	if name, found := repeatedMember(body); found {
		return misnamed("body", name, "is given more than once")
	}
	return nil
}

// repeatedMember looks at the top level of valid JSON.
func repeatedMember(body []byte) (name string, found bool) {
	decoder := json.NewDecoder(bytes.NewReader(body))
	if opening, _ := decoder.Token(); opening != json.Delim('{') {
		return "", false
	}
	seen := map[string]bool{}
	for decoder.More() {
		key, _ := decoder.Token()
		if name, _ = key.(string); seen[name] {
			return name, true
		}
		seen[name] = true
		_ = decoder.Decode(new(json.RawMessage))
	}
	return "", false
}
