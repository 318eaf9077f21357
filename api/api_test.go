package api_test

import (
	"bytes"
	"net/url"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/pinward/pinward/api/internal/oas"
	"github.com/pinward/pinward/audit"
	"github.com/pinward/pinward/custody"
	"github.com/pinward/pinward/custody/sandbox"
	"github.com/pinward/pinward/internal/testenv"
)

func (s site) reveal(ref string) oas.Revealed {
	s.t.Helper()
	return as[oas.Revealed](s.do(owner, "POST /v1/numbers/"+ref+"/reveal", because).is(200))
}

func TestLeadingZerosSurviveToMetaAndBack(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, s site) {
		n := s.enrol()
		op := as[custody.Operation](s.do(owner, "POST /v1/numbers/"+n.ID+"/verify", because, "Prefer", "wait=30").is(200))
		if op.Verdict != "accepted" {
			t.Errorf("Meta did not take %s: %+v", markerPIN, op)
		}
		s.do(owner, "POST /v1/numbers/"+n.ID+"/pin", `{"pin":"000001","reason":"a test"}`).is(200)
		if got := s.reveal(n.ID); got.Pin != "000001" || len(got.Candidates) != 1 || got.Candidates[0].Pin != markerPIN {
			t.Errorf("revealed %+v", got)
		}
	})
}

func TestEveryKindOfRefFindsTheNumber(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, s site) {
		n := s.enrol()
		s.enrol()
		for _, ref := range []string{n.ID, n.PhoneNumberID, "+16502530001", "%2B16502530001", "+1%20650-253-0001"} {
			if got := s.reveal(ref); got.Number != n.ID {
				t.Errorf("%s found %s, want %s", ref, got.Number, n.ID)
			}
			// In a query, a + that is not escaped arrives as a space.
			r := s.do(auditor, "GET /v1/audit?action=number.enrol&number="+ref, "").is(200)
			if found := as[custody.Page[audit.Entry]](r).Items; len(found) != 1 || found[0].Number != n.ID {
				t.Error(r)
			}
		}
	})
}

func TestCursorsWalkAListOnce(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, s site) {
		want := []string{s.enrol().ID, s.enrol().ID, s.enrol().ID}
		var got []string
		var page custody.Page[custody.Number]
		for range 2 {
			page = as[custody.Page[custody.Number]](s.do(owner, "GET /v1/numbers?limit=2&cursor="+url.QueryEscape(page.NextCursor), "").is(200))
			for _, n := range page.Items {
				got = append(got, n.ID)
			}
		}
		if !slices.Equal(got, want) || page.NextCursor != "" {
			t.Errorf("got %v and the cursor %q, want %v and none", got, page.NextCursor, want)
		}
	})
}

func TestRevealIsNeverCachedOrReplayed(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, s site) {
		n := s.enrol()
		for _, pin := range []string{"518306", "730164"} {
			s.do(owner, "POST /v1/numbers/"+n.ID+"/pin", `{"pin":"`+pin+`","reason":"a test"}`).is(200)
			r := s.do(owner, "POST /v1/numbers/"+n.ID+"/reveal", because, "Idempotency-Key", "same").is(200)
			got, logged := as[oas.Revealed](r), s.entries(r)
			if got.Pin != pin || !slices.ContainsFunc(logged, func(e audit.Entry) bool { return e.Action == "pin.reveal" && e.Seq == got.AuditSeq }) {
				t.Errorf("%s; want %s under an entry of its own, among %+v", r, pin, logged)
			}
			if cache := r.header.Get("Cache-Control"); cache != "no-store" {
				t.Errorf("Cache-Control is %q", cache)
			}
		}
	})
}

func TestIdempotencyKeyRepeatsOnlyTheSameRequest(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, s site) {
		n, fresh := s.enrol(), s.atMeta()
		number := "POST /v1/numbers/" + n.ID
		for _, c := range []struct {
			who               actor
			line, body, other string
		}{
			{admin, "POST /v1/connections", `{"name":"b","access_token":"` + markerToken + `"}`, `{"name":"b","access_token":"EAAOther"}`},
			{admin, "POST /v1/numbers", enrolment(fresh, markerPIN), enrolment(fresh, "518306")},
			{owner, number + "/pin", `{"pin":"518306","reason":"a test"}`, `{"pin":"730164","reason":"a test"}`},
			{owner, number + "/rotate", because, `{"reason":"another"}`},
			{owner, number + "/verify", because, `{"reason":"a test","method":"inspect"}`},
		} {
			headers := []string{"Idempotency-Key", c.line, "Prefer", "wait=30"}
			first := s.do(c.who, c.line, c.body, headers...)
			if again := s.do(c.who, c.line, c.body, headers...); first.status > 201 || again.status != first.status || !bytes.Equal(again.body, first.body) {
				t.Errorf("first %s\nagain %s", first, again)
			}
			s.do(c.who, c.line, c.other, headers...).refuses(409, "idempotency_key_reused", "Idempotency-Key")
		}
		if held, _ := s.meta.Number(n.PhoneNumberID); held.PINSets != 1 || held.Registers != 1 {
			t.Errorf("Meta saw %+v, want one set and one register", held.Counters)
		}
		s.do(owner, number+"/rotate", because, "Idempotency-Key", strings.Repeat("k", 201)).refuses(400, "invalid_request", "Idempotency-Key")
		if parameters := theContract().routes["POST /v1/numbers/{ref}/code"].Parameters; parameters.GetByInAndName("header", "Idempotency-Key") == nil {
			t.Error("the contract has no Idempotency-Key for requesting a code")
		}

		theirs := s.do(security, number+"/rotate", because, "Idempotency-Key", number+"/rotate").is(202)
		if as[custody.Operation](theirs).RequestedBy != security.handle() {
			t.Errorf("one caller's key replayed for another: %s", theirs)
		}
	})
}

func TestPreferWaitHoldsTheReplyUntilTheWorkStops(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, s site) {
		for _, prefer := range []string{"wait=30", `respond-async, WAIT = "30"`, "wait=99999999999999999999"} {
			n := s.enrol()
			r := s.do(owner, "POST /v1/numbers/"+n.ID+"/rotate", because, "Prefer", prefer).is(200)
			if held, _ := s.meta.Number(n.PhoneNumberID); as[custody.Operation](r).Verdict != "confirmed" || s.reveal(n.ID).Pin != held.PIN {
				t.Errorf("Prefer: %s: %s", prefer, r)
			}
		}
		for _, prefer := range []string{"", "wait=0", "wait=soon", "await=30"} {
			op := as[custody.Operation](s.do(owner, "POST /v1/numbers/"+s.enrol().ID+"/rotate", because, "Prefer", prefer).is(202))
			if r := s.do(owner, "GET /v1/operations/"+op.ID, "", "Prefer", "wait=30").is(200); as[custody.Operation](r).State != "succeeded" {
				t.Error(r)
			}
		}
		n := s.enrol()
		s.meta.Inject(sandbox.Fault{Number: n.PhoneNumberID, Effect: sandbox.Hang})
		if r := s.do(owner, "POST /v1/numbers/"+n.ID+"/rotate", because, "Prefer", "wait=1").is(202); as[custody.Operation](r).State != custody.Running {
			t.Error(r)
		}
	})
}

func TestMetasErrorsRideAlong(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, s site) {
		s.do(admin, "POST /v1/connections", `{"name":"b","access_token":"EAAUnknown"}`).refuses(422, "meta_token_invalid", "access_token")
		s.do(admin, "POST /v1/numbers", enrolment("404", markerPIN)).refuses(422, "meta_unknown_id", "phone_number_id")
		s.meta.Inject(sandbox.Fault{Times: 1, Code: 80008})
		s.do(admin, "POST /v1/numbers", enrolment(s.atMeta(), markerPIN)).refuses(429, "meta_rate_limited", "")
		s.meta.Inject(sandbox.Fault{Effect: sandbox.RawReply, Status: 502, Body: "<html>Bad Gateway</html>"})
		s.do(admin, "POST /v1/numbers", enrolment(s.atMeta(), markerPIN)).refuses(502, "meta_unavailable", "")
		s.meta.ClearFaults()

		n := s.enrol()
		s.meta.Update(n.PhoneNumberID, func(n *sandbox.Number) { n.PIN = "730164" })
		r := s.do(owner, "POST /v1/numbers/"+n.ID+"/verify", because, "Prefer", "wait=30").is(200)
		if op := as[custody.Operation](r); op.Verdict != "mismatch" || op.Problem == nil || op.Problem.Meta.Code != 133005 {
			t.Error(r)
		}
	})
}

func TestCallersCannotChooseTheirSourceOrRequestID(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, s site) {
		r := s.do(owner, "POST /v1/numbers/"+s.enrol().ID+"/reveal", because,
			"X-Forwarded-For", "192.0.2.1", "X-Real-IP", "192.0.2.1", "Forwarded", "for=192.0.2.1", "X-Request-Id", "mine").is(200)
		logged := s.entries(r)
		if len(logged) == 0 || logged[0].Source != "127.0.0.1" || logged[0].RequestID == "mine" {
			t.Errorf("logged %+v", logged)
		}
	})
}

func TestSealedVaultGives503AndNoPIN(t *testing.T) {
	t.Parallel()
	testenv.Databases(t, func(t *testing.T, url string) {
		t.Parallel()
		s := newSite(t, testenv.Vault(t), url)
		n := s.enrol()
		number := "POST /v1/numbers/" + n.ID
		s.vault.Seal(t)
		for _, r := range []reply{
			s.do(owner, number+"/reveal", because),
			s.do(owner, number+"/rotate", because),
			s.do(owner, number+"/verify", because),
			s.do(owner, number+"/pin", `{"pin":"518306","reason":"a test"}`),
			s.do(admin, "POST /v1/numbers", `{"owner":"ada","pin":"518306"}`),
		} {
			if logged := s.entries(r.refuses(503, "secret_store_unavailable", "")); len(logged) == 0 || logged[0].Outcome != audit.Failed {
				t.Errorf("%s left the entries %+v", r, logged)
			}
		}
		s.do(stranger, "GET /readyz", "").refuses(503, "secret_store_unavailable", "")
		s.do(stranger, "GET /healthz", "").is(200)

		s.vault.Unseal(t)
		s.do(stranger, "GET /readyz", "").is(200)
		if got := s.reveal(n.ID); got.Pin != markerPIN || len(got.Candidates) > 0 {
			t.Errorf("after unsealing, revealed %+v", got)
		}
	})
}

func TestPublicRoutesServeTheSpecAndAnonymousMetrics(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, s site) {
		spec, err := os.ReadFile("../openapi.yaml")
		must(t, err)
		if !bytes.Equal(s.do(stranger, "GET /openapi.yaml", "").body, spec) {
			t.Error("the served spec is not openapi.yaml: run make generate")
		}
		n := s.enrol()
		s.reveal(n.PhoneNumberID)
		s.do(owner, "GET /"+n.ID, "").is(404)
		metrics := string(s.do(stranger, "GET /metrics", "").body)
		if !strings.Contains(metrics, `pinward_http_request_seconds_count{route="POST /v1/numbers/:ref/reveal",status="200"} 1`) {
			t.Errorf("the reveal was not counted:\n%s", metrics)
		}
		for _, private := range []string{n.ID, n.PhoneNumberID, owner.handle()} {
			if strings.Contains(metrics, private) {
				t.Errorf("the metrics name %s", private)
			}
		}
	})
}
