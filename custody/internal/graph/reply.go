package graph

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"strconv"

	"github.com/tidwall/gjson"
)

// reply is Meta's answer to one call. Text leaves it only through clean.
type reply struct {
	status int
	usage  Usage
	body   gjson.Result // zero unless the body is well-formed JSON
	clean  cleaner
}

// failure returns the error that r amounts to, or nil if r may be a success.
// A Graph error counts under any HTTP status; a success only under a 2xx.
func (r reply) failure() *Error {
	if !r.body.IsObject() {
		return r.unknown("the reply is not a JSON object")
	}
	if repeatsMember(r.body) {
		return r.unknown("the reply gives one member twice")
	}
	reported := r.body.Get("error")
	if reported.Type == gjson.Null {
		if r.status/100 != 2 {
			return r.unknown("the reply reports a failure and gives no Graph error")
		}
		return nil
	}
	e := readError(reported, r.clean)
	e.Status, e.Usage = r.status, r.usage
	if r.body.Get("success").Exists() || r.body.Get("messages").Exists() {
		// Either half may be the true one, so the code must decide nothing.
		e.Message = r.clean.text("the reply holds both a result and an error: " + e.summary())
		e.Code, e.Subcode, e.HasCode = 0, 0, false
	}
	return e
}

func repeatsMember(object gjson.Result) bool {
	seen := map[string]bool{}
	for key := range object.ForEach {
		if seen[key.Str] {
			return true
		}
		seen[key.Str] = true
	}
	return false
}

// unknown is the error for a reply that settles nothing.
func (r reply) unknown(what string) *Error {
	return &Error{Status: r.status, Usage: r.usage, Message: r.clean.text(what)}
}

// interrupted is the error for a reply that never came, or not all of it. Only
// a context's error stays in the chain: any other may quote a secret.
func (r reply) interrupted(err error) *Error {
	e := r.unknown("no complete reply: " + err.Error())
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		e.Message, e.cause = "the call timed out", context.DeadlineExceeded
	case errors.Is(err, context.Canceled):
		e.Message, e.cause = "the call was cancelled", context.Canceled
	}
	return e
}

// readError reads the inner object of a Graph error, or one of a webhook's
// errors, which has a title instead of a user title.
func readError(v gjson.Result, clean cleaner) *Error {
	if !v.IsObject() {
		return &Error{Message: clean.text(v.Str)}
	}
	e := &Error{
		Message:     clean.text(v.Get("message").Str),
		UserTitle:   clean.text(cmp.Or(v.Get("error_user_title").Str, v.Get("title").Str)),
		UserMessage: clean.text(v.Get("error_user_msg").Str),
		Details:     clean.text(readDetails(v.Get("error_data"))),
		TraceID:     clean.text(v.Get("fbtrace_id").Str),
	}
	// A PIN echoed as a number would be as much a leak as one in the text.
	if code, ok := integer(v.Get("code")); ok && (listed(code, 0) || !clean.hides(code)) {
		e.Code, e.HasCode = code, true
	}
	if subcode, ok := integer(v.Get("error_subcode")); ok && (listed(e.Code, subcode) || !clean.hides(subcode)) {
		e.Subcode = subcode
	}
	return e
}

// readDetails takes error_data as an object, as an object encoded in a string,
// or as the text itself.
func readDetails(data gjson.Result) string {
	if encoded := parseJSON(data.Str); encoded.IsObject() {
		data = encoded
	}
	if data.IsObject() {
		return data.Get("details").Str
	}
	return data.Str
}

// parseJSON returns the zero Result for malformed JSON. On its own, gjson would
// find members in a reply that was cut short.
func parseJSON(s string) gjson.Result {
	if !json.Valid([]byte(s)) {
		return gjson.Result{}
	}
	return gjson.Parse(s)
}

// literal is a string's value or a number as it was written, else "".
func literal(v gjson.Result) string {
	if v.Type == gjson.Number {
		return v.Raw
	}
	return v.Str
}

// integer reads a whole number, quoted or not.
func integer(v gjson.Result) (int, bool) {
	n, err := strconv.Atoi(literal(v))
	if err != nil {
		return 0, false
	}
	return n, true
}

// elements is empty for anything but an array.
func elements(v gjson.Result) []gjson.Result {
	if !v.IsArray() {
		return nil
	}
	return v.Array()
}
