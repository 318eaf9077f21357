package login

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/pinward/pinward/internal/testenv"
)

func TestFileIsReadAtEachRequest(t *testing.T) {
	path := filepath.Join(t.TempDir(), "token")
	source := File("PINWARD_TOKEN_FILE", path)
	for _, want := range []string{"first", "second"} {
		if err := os.WriteFile(path, []byte(want+"\n"), 0o600); err != nil {
			t.Fatal(err)
		}
		if got, err := source(t.Context()); got != want || err != nil {
			t.Errorf("got %q, %v; want %q", got, err, want)
		}
	}
}

func TestGitHubIsAskedAgainOnlyWhenItsTokenRunsOut(t *testing.T) {
	issuer := testenv.NewIssuer(t)
	for life, reused := range map[time.Duration]bool{time.Hour: true, margin / 2: false} {
		actions := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			_, _ = fmt.Fprintf(w, `{"value":%q}`, issuer.Sign(testenv.Claims{"exp": time.Now().Add(life).Unix()}))
		}))
		t.Cleanup(actions.Close)
		source := GitHubActions(actions.URL, "runner", "pinward")
		first, _ := source(t.Context())
		second, err := source(t.Context())
		if err != nil || first == "" || (first == second) != reused {
			t.Errorf("a token good for %s: reused is %t, error %v", life, first == second, err)
		}
	}
}

func TestOnlyHTTPSAndLoopbackAreTrusted(t *testing.T) {
	for address, want := range map[string]bool{
		"https://sso.example.com": true, "http://127.0.0.1:8200/oidc": true, "http://[::1]": true, "http://localhost:8080": true,
		"http://sso.example.com": false, "http://127.0.0.1.example.com": false, "file:///page.html": false, "--flag": false, "": false,
	} {
		if err := checkURL("the issuer", address); (err == nil) != want {
			t.Errorf("%q: %v", address, err)
		}
	}
}
