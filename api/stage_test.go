package api_test

import (
	"regexp"
	"strings"

	"github.com/pinward/pinward/custody"
	"github.com/pinward/pinward/custody/sandbox"
)

var placeholder = regexp.MustCompile(`\{\w+\}`)

// stage replaces the placeholders of a route and its body with things made for
// this one request, in a state in which it can succeed.
func (s site) stage(route, body string) (string, string) {
	var n custody.Number
	fill := func(name string) string {
		switch name {
		case "{name}":
			return "main"
		case "{meta}":
			return s.atMeta()
		case "{ref}":
			n = s.numberFor(route)
			return n.ID
		case "{code}":
			held, _ := s.meta.Number(n.PhoneNumberID)
			return held.Code
		case "{id}":
			return s.idFor(route)
		}
		s.t.Fatalf("stage does not know %s", name)
		return ""
	}
	return placeholder.ReplaceAllStringFunc(route, fill), placeholder.ReplaceAllStringFunc(body, fill)
}

func (s site) numberFor(route string) custody.Number {
	n := s.enrol()
	at := "POST /v1/numbers/" + n.ID
	switch _, verb, _ := strings.Cut(route, "{ref}"); verb {
	case "/deregister":
		s.do(owner, at+"/verify", because, "Prefer", "wait=30").is(200)
	case "/code/verify":
		s.meta.Update(n.PhoneNumberID, func(m *sandbox.Number) { m.NeedsOwnership = true })
		s.do(owner, at+"/code", `{}`).is(200)
	case "/code":
		s.meta.Update(n.PhoneNumberID, func(m *sandbox.Number) { m.NeedsOwnership = true })
	}
	return n
}

func (s site) idFor(route string) string {
	switch collection := strings.Split(route, "/")[2]; collection {
	case "operations":
		return s.stall().ID
	case "wabas":
		s.do(admin, "PATCH /v1/numbers/"+s.enrol().ID, `{"waba_id":"`+sandbox.DefaultWABA+`"}`).is(200)
		return sandbox.DefaultWABA
	default:
		s.t.Fatalf("stage cannot make one of the %s", collection)
		return ""
	}
}
