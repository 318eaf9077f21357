package sandbox

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
)

type reply struct {
	status  int
	body    []byte
	refusal *graphError // nil unless body is a Graph error of the sandbox's making
}

func answer[T any](v T) reply {
	body, err := json.Marshal(v)
	must(err)
	return reply{status: http.StatusOK, body: body}
}

func acknowledged() reply {
	return reply{status: http.StatusOK, body: []byte(`{"success":true}`)}
}

func (p reply) write(w http.ResponseWriter) {
	contentType := "text/html; charset=utf-8"
	if json.Valid(p.body) {
		contentType = "application/json"
	}
	w.Header().Set("Content-Type", contentType)
	w.WriteHeader(p.status)
	_, _ = w.Write(p.body) // A client that has gone is no fault of Meta's.
}

type graphError struct {
	Message   string    `json:"message"`
	Type      string    `json:"type"`
	Code      int       `json:"code"`
	Subcode   int       `json:"error_subcode,omitempty"`
	Data      errorData `json:"error_data,omitzero"`
	UserMsg   string    `json:"error_user_msg,omitempty"`
	Transient bool      `json:"is_transient,omitempty"`
	Trace     string    `json:"fbtrace_id"`

	status int
}

type errorData struct {
	Details string `json:"details"`
}

// knownErrors gives the usual wording of a code, and its HTTP status where
// that is not 400.
var knownErrors = map[int]struct {
	text   string
	status int
}{
	1:      {"An unknown error occurred", 500},
	2:      {"Service temporarily unavailable", 503},
	3:      {"Application does not have the capability to make this API call", 500},
	4:      {text: "Application request limit reached"},
	10:     {"Application does not have permission for this action", 403},
	100:    {text: "Invalid parameter"},
	190:    {"Invalid OAuth access token", 401},
	200:    {"Permissions error", 403},
	368:    {"Temporarily blocked for policies violations", 403},
	2500:   {text: "Unknown path components"},
	80007:  {text: "Rate limit issues"},
	80008:  {text: "There have been too many calls to this WhatsApp Business account"},
	130429: {text: "Rate limit hit"},
	131000: {"Something went wrong", 500},
	131016: {"Service unavailable", 500},
	131031: {text: "Business Account locked"},
	131042: {text: "Business eligibility payment issue"},
	131045: {"Incorrect certificate", 500},
	131047: {text: "Re-engagement message"},
	133000: {text: "Incomplete deregistration"},
	133004: {"Server temporarily unavailable", 503},
	133005: {text: "Two step verification PIN Mismatch"},
	133006: {text: "Phone number re-verification needed"},
	133008: {text: "Too many two step verification PIN guesses"},
	133009: {text: "Two step verification PIN guessed too fast"},
	133010: {text: "The account is not registered"},
	133015: {text: "Please wait a few minutes before attempting to register this phone number"},
	133016: {text: "Account register deregister rate limit exceeded"},
	136024: {text: "Request code error"},
	136025: {text: "Verify code error"},
}

func refusal(code int) *graphError {
	known := knownErrors[code]
	return &graphError{
		Message:   fmt.Sprintf("(#%d) %s", code, cmp.Or(known.text, "Request refused")),
		Type:      "OAuthException",
		Code:      code,
		Transient: known.status == http.StatusServiceUnavailable,
		Trace:     "SandboxTrace",
		status:    cmp.Or(known.status, http.StatusBadRequest),
	}
}

func invalid(cause string) *graphError {
	return refusal(100).saying("(#100) " + cause)
}

func noSuchField(field string, node nodeType) *graphError {
	return invalid(fmt.Sprintf("Tried accessing nonexisting field (%s) on node type (%s)", field, node))
}

func noSuchObject(r *request) *graphError {
	e := refusal(100).sub(33).saying(fmt.Sprintf(
		"Unsupported %s request. Object with ID '%s' does not exist, cannot be loaded due to missing permissions, or does not support this operation.",
		strings.ToLower(r.method), r.id))
	e.Type = "GraphMethodException"
	return e
}

func (e *graphError) sub(code int) *graphError          { e.Subcode = code; return e }
func (e *graphError) saying(text string) *graphError    { e.Message = text; return e }
func (e *graphError) detailing(text string) *graphError { e.Data.Details = text; return e }
func (e *graphError) advising(text string) *graphError  { e.UserMsg = text; return e }

func (e *graphError) reply() reply {
	p := answer(struct {
		Error *graphError `json:"error"`
	}{e})
	p.status, p.refusal = e.status, e
	return p
}
