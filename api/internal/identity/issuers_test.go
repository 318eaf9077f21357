package identity_test

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"golang.org/x/oauth2"

	"github.com/pinward/pinward/api/internal/identity"
	"github.com/pinward/pinward/custody"
	"github.com/pinward/pinward/internal/testenv"
)

type claims = testenv.Claims

// trust is Issuers that trust one provider, on a clock that the test moves.
type trust struct {
	*identity.Issuers
	t        *testing.T
	provider *testenv.Issuer
	now      time.Time
	secret   string
}

const forPeople = "cli: {client_id: pinward-cli}, console: {client_id: pinward-console, client_secret_env: SECRET}"

func newTrust(t *testing.T, keys string) *trust {
	tr := &trust{t: t, provider: testenv.NewIssuer(t), now: time.Now(), secret: testenv.ConsoleSecret}
	tr.load(fmt.Sprintf("issuers: [{name: company, issuer: %q, %s}]", tr.provider.URL, keys))
	return tr
}

func (tr *trust) load(settings string) {
	var err error
	tr.Issuers, err = identity.New([]byte(settings), identity.Options{
		Now: func() time.Time { return tr.now }, Getenv: func(string) string { return tr.secret },
	})
	must(tr.t, err)
}

func (tr *trust) pass(d time.Duration) { tr.now = tr.now.Add(d) }

func (tr *trust) token(changes claims) string {
	return tr.provider.Sign(with(claims{"sub": "1", "email": "person@example.com", "exp": tr.now.Add(48 * time.Hour).Unix()}, changes))
}

func (tr *trust) try(token string) error {
	_, err := tr.Authenticate(tr.t.Context(), token)
	return err
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func refused(t *testing.T, err error, class custody.Class, words string) {
	t.Helper()
	if p, ok := errors.AsType[*custody.Problem](err); !ok || p.Class != class || !strings.Contains(p.Detail, words) {
		t.Errorf("got %v; want a problem of class %d that says %q", err, class, words)
	}
}

func TestBadTokensAreRefusedWithTheCause(t *testing.T) {
	tr := newTrust(t, forPeople)
	good := jwt.MapClaims{"iss": tr.provider.URL, "aud": testenv.CLIClient, "sub": "1", "email": "person@example.com", "exp": tr.now.Add(time.Hour).Unix()}
	symmetric, err := jwt.NewWithClaims(jwt.SigningMethodHS256, good).SignedString([]byte("shared"))
	must(t, err)
	unsigned, err := jwt.NewWithClaims(jwt.SigningMethodNone, good).SignedString(jwt.UnsafeAllowNoneSignatureType)
	must(t, err)
	first, second := strings.Split(tr.token(nil), "."), strings.Split(tr.token(claims{"sub": "2"}), ".")
	for name, c := range map[string]struct{ token, says string }{
		"wrong issuer":     {tr.token(claims{"iss": tr.provider.URL + "/"}), "issuer is not one"},
		"no issuer":        {tr.token(claims{"iss": nil}), "issuer is not one"},
		"wrong audience":   {tr.token(claims{"aud": "payroll"}), "audience is not one"},
		"no audience":      {tr.token(claims{"aud": nil}), "lacks a valid"},
		"no expiry":        {tr.token(claims{"exp": nil}), "lacks a valid"},
		"expired":          {tr.token(claims{"exp": tr.now.Add(-time.Minute).Unix()}), "expired"},
		"early":            {tr.token(claims{"nbf": tr.now.Add(time.Minute).Unix()}), "not valid yet"},
		"symmetric":        {symmetric, "algorithm"},
		"unsigned":         {unsigned, "algorithm"},
		"another's key":    {testenv.NewIssuer(t).Sign(good), "not signed by"},
		"altered":          {first[0] + "." + second[1] + "." + first[2], "altered"},
		"not a JWT":        {"opaque", "well-formed"},
		"no subject":       {tr.token(claims{"sub": nil}), "claim sub"},
		"a list of emails": {tr.token(claims{"email": []string{"a@example.com"}}), "claim email"},
	} {
		t.Run(name, func(t *testing.T) { refused(t, tr.try(c.token), custody.Unauthenticated, c.says) })
	}
	for _, unverified := range []any{false, "false"} {
		refused(t, tr.try(tr.token(claims{"email_verified": unverified})), custody.Denied, "not verified")
	}
	must(t, tr.try(tr.token(claims{"aud": []string{"payroll", testenv.CLIClient}})))
}

func TestServiceMustMatchARuleWhenNothingIsRequired(t *testing.T) {
	tr := newTrust(t, "audience: pinward-cli, service: true, rules: [{claim: repository_id, value: 9007199254740993, roles: auditor}]")
	must(t, tr.try(tr.token(claims{"repository_id": 9007199254740993})))
	refused(t, tr.try(tr.token(claims{"repository_id": 9007199254740992})), custody.Denied, "none of this server's rules")
}

func TestKeysFollowRotation(t *testing.T) {
	tr := newTrust(t, forPeople)
	must(t, tr.try(tr.token(nil)))
	tr.provider.Rotate()
	rotated := tr.token(nil)
	must(t, tr.try(rotated))

	tr.provider.Rotate()
	tr.pass(5*time.Minute + time.Second)
	refused(t, tr.try(rotated), custody.Unauthenticated, "not signed by")
}

func TestUnknownKeysDoNotHammerTheIssuer(t *testing.T) {
	tr, other := newTrust(t, forPeople), testenv.NewIssuer(t)
	var callers sync.WaitGroup
	for range 50 {
		other.Rotate()
		token := other.Sign(claims{"iss": tr.provider.URL})
		callers.Go(func() { refused(t, tr.try(token), custody.Unauthenticated, "not signed by") })
	}
	callers.Wait()
	if n := tr.provider.Requests("/keys"); n > 3 {
		t.Errorf("the keys were fetched %d times", n)
	}
	tr.provider.Rotate()
	tr.pass(10 * time.Second)
	must(t, tr.try(tr.token(nil)))
}

func TestIssuerThatIsDownRecovers(t *testing.T) {
	tr := newTrust(t, forPeople)
	token := tr.token(nil)
	tr.provider.SetDown(true)
	for range 20 {
		refused(t, tr.try(token), custody.Unavailable, "identity provider company")
	}
	if n := tr.provider.Requests("/.well-known/openid-configuration"); n != 1 {
		t.Errorf("discovery was tried %d times", n)
	}
	tr.provider.SetDown(false)
	tr.pass(10 * time.Second)
	must(t, tr.try(token))

	tr.provider.SetDown(true)
	tr.pass(23 * time.Hour)
	must(t, tr.try(token))
	tr.pass(2 * time.Hour)
	refused(t, tr.try(token), custody.Unavailable, "identity provider company")
}

func TestConsoleCodeFlow(t *testing.T) {
	tr := newTrust(t, forPeople)
	const back = "http://127.0.0.1/console/callback"
	verifier := oauth2.GenerateVerifier()
	begin := func() string {
		address, err := tr.AuthURL(t.Context(), "company", back, "state", "nonce", verifier)
		must(t, err)
		request := httptest.NewRequest(http.MethodGet, address, nil)
		response, err := http.DefaultTransport.RoundTrip(request)
		must(t, err)
		defer response.Body.Close()
		location, err := url.Parse(response.Header.Get("Location"))
		must(t, err)
		return location.Query().Get("code")
	}
	finish := func(code, nonce, verifier string) error {
		_, err := tr.Exchange(t.Context(), "company", back, code, nonce, verifier)
		return err
	}

	code := begin()
	who, err := tr.Exchange(t.Context(), "company", back, code, "nonce", verifier)
	if err != nil || who.Handle != "person@example.com" || who.Issuer != tr.provider.URL || !who.ExpiresAt.After(tr.now) {
		t.Errorf("got %+v, %v", who, err)
	}
	refused(t, finish(code, "nonce", verifier), custody.Unauthenticated, "used already")
	refused(t, finish(begin(), "another", verifier), custody.Unauthenticated, "another sign-in")
	refused(t, finish(begin(), "nonce", oauth2.GenerateVerifier()), custody.Unauthenticated, "refused to finish")
	_, err = tr.AuthURL(t.Context(), "unknown", back, "state", "nonce", verifier)
	refused(t, err, custody.NotFound, "no such identity provider")

	tr.provider.SignInAs(claims{"sub": "1", "email": "person@example.com", "aud": testenv.CLIClient})
	refused(t, finish(begin(), "nonce", verifier), custody.Unauthenticated, "audience")
	tr.secret = "expired"
	tr.load(fmt.Sprintf("issuers: [{name: company, issuer: %q, %s}]", tr.provider.URL, forPeople))
	refused(t, finish(begin(), "nonce", verifier), custody.Unauthenticated, "client id or secret")
	code = begin()
	tr.provider.SetDown(true)
	refused(t, finish(code, "nonce", verifier), custody.Unavailable, "identity provider company")
}
