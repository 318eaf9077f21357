package api_test

import (
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/pinward/pinward/custody"
)

// holdings describes all that is stored, in the database and in Vault, for a
// site whose one number is n.
func (s site) holdings(n custody.Number) string {
	s.t.Helper()
	var all strings.Builder
	for _, path := range []string{"numbers", "numbers/" + n.ID + "/versions", "connections", "operations"} {
		all.Write(s.do(admin, "GET /v1/"+path, "").is(200).body)
	}
	for _, path := range []string{"numbers", "numbers/" + n.ID + "/pins", "credentials"} {
		list, err := s.vault.Root().Logical().ListWithContext(s.t.Context(), s.vault.Mount+"/metadata/"+path)
		must(s.t, err)
		fmt.Fprintln(&all, list.Data["keys"])
	}
	return all.String()
}

// storesNothing runs refusals against a site with one number.
func storesNothing(t *testing.T, refusals func(*testing.T, site, custody.Number)) {
	onEachDatabase(t, func(t *testing.T, s site) {
		n := s.enrol()
		before := s.holdings(n)
		refusals(t, s, n)
		if after := s.holdings(n); after != before {
			t.Errorf("a refused request stored something:\nbefore %s\nafter %s", before, after)
		}
	})
}

func TestMalformedPINsAreRefusedAndNotEchoed(t *testing.T) {
	storesNothing(t, func(t *testing.T, s site, n custody.Number) {
		for _, pin := range []string{
			`"73016"`, `"7301645"`, `"73016x"`, `"-73016"`, `"730164\n"`, `"\n730164"`, `" 730164"`, `"730164 "`, `"730 164"`, `"73016\u0000"`,
			`"٧٣٠١٦٤"`, `"７３０１６４"`, `""`, `730164`, `730164.0`, `null`, `true`, `["730164"]`, `{"730164":"730164"}`,
		} {
			for _, r := range []reply{
				s.do(admin, "POST /v1/numbers", `{"owner":"ada@example.com","pin":`+pin+`}`),
				s.do(owner, "POST /v1/numbers/"+n.ID+"/pin", `{"reason":"a test","pin":`+pin+`}`),
			} {
				p := as[custody.Problem](r.refuses(400, "invalid_request", "pin"))
				if p.Detail != "pin must be exactly six digits in a string; the code that Meta sends by SMS or call is not the PIN, and goes to `pinward code enter`." || strings.ContainsAny(p.Remedy, "7٧７") {
					t.Errorf("the PIN %s: %s", pin, r)
				}
			}
		}
	})
}

// Wherever a case can carry markerPIN it does, so that the harness sees an echo.
func TestBadBodiesAreRefusedByField(t *testing.T) {
	storesNothing(t, func(t *testing.T, s site, n custody.Number) {
		const pin, enrol = `"pin":"` + markerPIN + `"`, "POST /v1/numbers"
		number := "POST /v1/numbers/" + n.ID
		for _, c := range []struct{ line, body, field string }{
			{enrol, `{` + pin + `}`, "owner"},
			{enrol, `{"owner":"",` + pin + `}`, "owner"},
			{enrol, `{"owner":" \t",` + pin + `}`, "owner"},
			{enrol, `{"owner":null,` + pin + `}`, "owner"},
			{enrol, `{"owner":"a ` + markerPIN + `"}`, "owner"},
			{enrol, `{"owner":"ada\u0000",` + pin + `}`, "owner"},
			{enrol, `{"owner":"ada","team":"` + markerPIN + `\u0000"}`, "team"},
			{enrol, `{"owner":"ada","phone_number_id":100000000000001}`, "phone_number_id"},
			{enrol, `{"owner":"ada","phone_number_id":"+` + markerPIN + `"}`, "phone_number_id"},
			{enrol, `{"owner":"ada","display_phone_number":"` + markerPIN + `"}`, "display_phone_number"},
			{enrol, `{"owner":"ada","phone_number_id":"1","connection":"` + markerPIN + `"}`, "connection"},
			{enrol, `{"owner":"ada","code":"` + markerPIN + `"}`, "code"},
			{enrol, `{"owner":"ada","PIN":"` + markerPIN + `"}`, "PIN"},
			{enrol, `{"owner":"ada","` + markerPIN + `":"pin"}`, "body"},
			{enrol, `{"owner":"ada","pin":"518306",` + pin + `}`, "pin"},
			{enrol, `{"owner":"ada",` + pin + `} trailing`, "body"},
			{enrol, `{"owner":"ada",` + pin + `}{"owner":"bo"}`, "body"},
			{enrol, `{"owner":"ada",` + pin + `}}`, "body"},
			{enrol, `{"owner":"ada",` + pin, "body"},
			{enrol, `{"owner":"ada","pin":` + markerPIN + `}`, "body"},
			{enrol, "{\"owner\":\"ada\",\"team\":\"caf\xe9\"}", "body"},
			{enrol, `[{"owner":"ada",` + pin + `}]`, "body"},
			{enrol, `"` + markerPIN + `"`, "body"},
			{enrol, strings.Repeat("[", 100_000), "body"},
			{enrol, `null`, "body"},
			{enrol, ``, "body"},
			{number + "/pin", because, "pin"},
			{number + "/pin", `{` + pin + `}`, "reason"},
			{number + "/pin", `{"pin":"518306","reason":" "}`, "reason"},
			{number + "/verify", `{"reason":"a test","method":"` + markerPIN + `"}`, "method"},
			{number + "/reveal", `{"reason":"a test","break_glass":"true"}`, "break_glass"},
			{"PATCH /v1/numbers/" + n.ID, `{"owner":"ada"}`, "owner"},
			{"PATCH /v1/numbers/" + n.ID, `{"team":null}`, "team"},
			{"POST /v1/connections", `{"name":"a b","access_token":"` + markerToken + `"}`, "name"},
			{"POST /v1/connections", `{"name":"b","access_token":"Bearer ` + markerToken + `"}`, "access_token"},
			{"POST /v1/connections", `{"name":"b","access_token":"` + strings.Repeat(markerToken, 400) + `"}`, "access_token"},
		} {
			who := admin
			if strings.HasPrefix(c.line, number) {
				who = owner
			}
			t.Run(fmt.Sprintf("%.60s", c.body), func(t *testing.T) {
				s.in(t).do(who, c.line, c.body).refuses(400, "invalid_request", c.field)
			})
		}
		s.do(admin, enrol, enrolment(n.PhoneNumberID, "518306")).refuses(409, "duplicate", "phone_number_id")
	})
}

func TestNothingIsDoneWithoutAReason(t *testing.T) {
	storesNothing(t, func(_ *testing.T, s site, n custody.Number) {
		for _, action := range []string{"reveal", "rotate", "verify"} {
			for _, body := range []string{
				`{}`, `{"reason":""}`, `{"reason":" \n"}`, `{"reason":null}`, `{"reason":1}`,
				`{"reason":"a\u0000b"}`, `{"reason":"\u001b[2J"}`, `{"reason":"` + strings.Repeat("é", 1001) + `"}`,
			} {
				s.do(owner, "POST /v1/numbers/"+n.ID+"/"+action, body).refuses(400, "invalid_request", "reason")
			}
		}
	})
}

func TestBodiesAreJSONOfAtMostOneMebibyte(t *testing.T) {
	storesNothing(t, func(_ *testing.T, s site, n custody.Number) {
		const body = `{"owner":"ada","pin":"` + markerPIN + `"}`
		padded := func(body string, size int) string { return body + strings.Repeat(" ", size-len(body)) }
		unmeasured := func(body string) io.Reader { return io.MultiReader(strings.NewReader(body)) }

		s.do(admin, "POST /v1/numbers", padded(body, 1<<20+1)).refuses(413, "body_too_large", "body")
		s.send(admin, "POST /v1/numbers", unmeasured(padded(body, 1<<20+1))).refuses(413, "body_too_large", "body")
		for _, contentType := range []string{"", "text/plain", "application/x-www-form-urlencoded", "application/yaml", "application/jsonl"} {
			s.do(admin, "POST /v1/numbers", body, "Content-Type", contentType).refuses(415, "unsupported_media_type", "Content-Type")
		}

		noChange := "PATCH /v1/numbers/" + n.ID
		s.do(admin, noChange, padded(`{}`, 1<<20)).is(200)
		s.send(admin, noChange, unmeasured(padded(`{}`, 1<<20))).is(200)
		for _, contentType := range []string{"application/json; charset=utf-8", "application/json ;charset=UTF-8", "Application/JSON"} {
			s.do(admin, noChange, `{}`, "Content-Type", contentType).is(200)
		}
	})
}

func TestBadParametersAreRefusedByName(t *testing.T) {
	onEachDatabase(t, func(_ *testing.T, s site) {
		for _, list := range []string{"numbers", "numbers/" + s.enrol().ID + "/versions", "connections", "operations", "audit"} {
			for query, field := range map[string]string{
				"limit=0": "limit", "limit=-1": "limit", "limit=1001": "limit", "limit=1.5": "limit", "limit=ten": "limit",
				"limit=": "limit", "limit=99999999999999999999": "limit", "limit=1&limit=2": "limit", "limit=0x10": "limit",
				"cursor=!": "cursor", "cursor=abcd": "cursor", "cursor=%00": "cursor", "cursor=%ff": "cursor", "cursor=" + strings.Repeat("a", 301): "cursor",
				"pin=" + markerPIN: "pin", markerPIN: "query", "cursor=%zz": "query", "limit=1;cursor=a": "query",
			} {
				s.do(admin, "GET /v1/"+list+"?"+query, "").refuses(400, "invalid_request", field)
			}
			s.do(admin, "GET /v1/"+list+"?limit=1000&cursor=", "").is(200)
		}
		for query, field := range map[string]string{
			"numbers?pin_state=" + markerPIN: "pin_state", "numbers?q=%00": "q", "numbers?owner=a&owner=b": "owner",
			"operations?state=done": "state", "audit?cursor=x": "cursor", "audit?since=yesterday": "since",
			"audit?until=2026-02-31T00:00:00Z": "until", "audit?actor=%00": "actor",
		} {
			s.do(admin, "GET /v1/"+query, "").refuses(400, "invalid_request", field)
		}
	})
}

func TestWhatDoesNotExistIsNotFoundAndNotEchoed(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, s site) {
		for _, collection := range []string{"numbers", "connections", "operations", "pins"} {
			for _, name := range []string{markerPIN, "%00", "%ff", "%25", "a%2Fb", "019ca945-1a00-7000-8000-000000000001"} {
				s.do(admin, "GET /v1/"+collection+"/"+name, "").refuses(404, "not_found", "")
			}
		}
		if r := s.do(admin, "DELETE /v1/numbers/1", "").refuses(405, "method_not_allowed", ""); !strings.Contains(r.header.Get("Allow"), "PATCH") {
			t.Errorf("Allow is %q", r.header.Get("Allow"))
		}
	})
}
