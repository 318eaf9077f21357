package graph

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/pinward/pinward/custody/internal/redacted"
)

// wantClean fails unless each text is bounded, printable and free of the
// credentials and of the further secrets.
func wantClean(t testing.TB, further []string, texts ...string) {
	t.Helper()
	secrets := append([]string{testToken, url.QueryEscape(testToken), appSecret, testProof}, further...)
	for _, text := range texts {
		if !utf8.ValidString(text) || strings.ContainsFunc(text, unicode.IsControl) || len(text) > 5*maxText {
			t.Errorf("unfit to print: %q", text)
		}
		for _, secret := range secrets {
			if strings.Contains(text, secret) {
				t.Errorf("%q holds the secret %q", text, secret)
			}
		}
	}
}

func textsOf(err error) []string {
	e := AsError(err)
	return []string{e.Error(), e.Message, e.UserTitle, e.UserMessage, e.Details, e.TraceID, e.Explain().Meaning}
}

func TestNoErrorRepeatsASecretThatMetaEchoes(t *testing.T) {
	s := serve(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		echo := quote(fmt.Sprint("\x1b[2J", r.RequestURI, r.Header.Get("Authorization"), appSecret, string(body), strings.Repeat("é", 9000)))
		answer(400, fmt.Sprintf(`{"error":{"code":100,"message":%[1]s,"error_user_title":%[1]s,"error_user_msg":%[1]s,
			"fbtrace_id":%[1]s,"error_data":{"details":%[1]s}}}`, echo))(w, r)
	})
	for name, err := range everyCall(t.Context(), s, numberID) {
		wantClean(t, []string{pinDigits}, textsOf(err)...)
		same(t, name+" is masked", strings.Contains(AsError(err).Details, redacted.Mask), true)
	}
}

func TestPINIsMaskedInEverySpelling(t *testing.T) {
	padding := strings.Repeat("x", maxText-8)
	for message, want := range map[string]string{
		`048-213 or 048 213`:      "[redacted] or [redacted]",
		`\u0030\u00348213`:        "[redacted]",
		`04\u000082\u202e13`:      "[redacted]",
		"048\xff213":              "[redacted]",
		padding + "048213 is bad": padding + "[reda…",
	} {
		s := serve(t, answer(400, `{"error":{"code":100,"message":"`+message+`"}}`))
		same(t, "message", AsError(s.SetPIN(t.Context(), numberID, testPIN)).Message, want)
	}
}

func TestPINEchoedAsACodeIsDroppedButARealCodeSurvives(t *testing.T) {
	for digits, want := range map[string]string{"748213": "", "133005": "133005"} {
		s := serve(t, answer(400, `{"error":{"code":`+digits+`,"error_subcode":`+digits+`}}`))
		e := AsError(s.SetPIN(t.Context(), numberID, redacted.PIN{Text: redacted.New(digits)}))
		same(t, "has a code", e.HasCode, want != "")
		same(t, "subcode", e.Subcode, 0)
		same(t, "digits in the text", strings.Contains(e.Error(), digits), want != "")
	}
}

func TestTransportFaultsNameNoURLOrSecret(t *testing.T) {
	for name, h := range map[string]http.HandlerFunc{
		"dropped": func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
		"cut short": func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Length", "999")
			answer(200, `{"success":true}`)(w, r)
		},
		"page quoting the request": func(w http.ResponseWriter, r *http.Request) { answer(502, "<p>"+r.RequestURI)(w, r) },
		"broken redirect": func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Location", "::"+r.RequestURI)
			w.WriteHeader(http.StatusFound)
		},
	} {
		for _, err := range everyCall(t.Context(), serve(t, h), numberID) {
			same(t, name+" outcome", OutcomeOf(err), Unknown)
			same(t, name+" kind", AsError(err).Explain().Kind, Unavailable)
			wantClean(t, []string{pinDigits, "http://", "/v25.0", "input_token"}, textsOf(err)...)
		}
	}
}

func TestRegisterKeepsUnknownMembersAsCleanJSON(t *testing.T) {
	register := func(body string) string {
		extra, err := serve(t, answer(200, body)).Register(t.Context(), numberID, testPIN)
		same(t, "outcome", OutcomeOf(err), Acknowledged)
		return extra
	}
	same(t, "nothing else", register(`{"success": true}`), "")
	same(t, "members", register(`{"shared": true, "success": true, "by": [{"n": 1.50, "success": null}]}`),
		`{"shared":true,"by":[{"n":1.50,"success":null}]}`)
	same(t, "echoes", register(`{"success":true,"pin":"\u003048213","048213":1048213}`),
		`{"pin":"[redacted]","[redacted]":"1[redacted]"}`)

	long := register(`{"success":true,"list":[` + strings.Repeat(`"\"<",`, 5000) + `0]}`)
	if !json.Valid([]byte(long)) || len(long) > maxJSON || !strings.Contains(long, "list") {
		t.Errorf("long reply kept as %d bytes: %s", len(long), long)
	}
}
