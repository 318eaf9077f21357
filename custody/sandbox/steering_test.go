package sandbox_test

import (
	"testing"
	"time"

	"github.com/pinward/pinward/custody/sandbox"
)

func TestSteeringDrivesTheSandboxOverHTTP(t *testing.T) {
	w := start(t, sandbox.Number{})
	steer := func(method, path, body string) string {
		t.Helper()
		r := w.do(method, "/sandbox/"+path, body)
		equal(t, r.status, 200)
		return r.body
	}
	w.token = "steered"
	steer("POST", "tokens", `{"value":"steered"}`)
	steer("PUT", "wabas/21", `{"name":"Agency"}`)
	steer("PUT", "numbers/"+id, `{"pin":"111222","waba":"21"}`)
	contains(t, steer("PATCH", "numbers/"+id, `{"behavior":"silent_pass"}`), "111222", "silent_pass")
	steer("POST", "faults", `{"kind":"set_pin","effect":"land_late","delay":"90s"}`)
	equal(t, w.setPIN(wrong), lost)
	w.advance(90 * time.Second)
	equal(t, w.setPIN(right), lost)
	equal(t, steer("POST", "land", ""), `{"landed":1}`)
	contains(t, steer("GET", "numbers/"+id, ""), `"pin":"048213"`, `"pin_sets":2`)
	contains(t, steer("GET", "calls", ""), `"fault":"land_late"`)
	steer("DELETE", "faults", "")
	equal(t, w.setPIN(right), ok)
	steer("PUT", "usage", `{"call_count":95}`)
	contains(t, w.get("/21").header.Get("X-Business-Use-Case-Usage"), `{"21":[{"call_count":95,`)
	steer("DELETE", "numbers/"+id, "")
	equal(t, w.do("PATCH", "/sandbox/numbers/"+id, "{}").status, 404)
}

func TestSteeringNamesAMistakeAndChangesNothing(t *testing.T) {
	w := start(t, sandbox.Number{PIN: right})
	for _, c := range []struct{ method, path, body, cause string }{
		{"PATCH", "numbers/" + id, `{"pin":"111222","behavior":"lax"}`, "behavior"},
		{"PATCH", "numbers/" + id, `{"pin":"111222","unregisterd":true}`, "unregisterd"},
		{"PUT", "numbers/shop", `{}`, "digits"},
		{"POST", "tokens", `{}`, "value"},
		{"POST", "faults", `{"kind":"rotate"}`, "kind"},
		{"POST", "faults", `{"status":42}`, "status"},
		{"POST", "faults", `{"delay":"soon"}`, "delay"},
		{"POST", "faults", ``, "JSON"},
	} {
		r := w.do(c.method, "/sandbox/"+c.path, c.body)
		equal(t, r.status, 400)
		contains(t, r.body, c.cause)
	}
	equal(t, w.register(right), ok)
}
