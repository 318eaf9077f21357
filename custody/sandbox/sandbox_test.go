package sandbox_test

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pinward/pinward/custody/sandbox"
)

const (
	id    = "100000000000001"
	right = "048213"
	wrong = "999000"

	ok   = 0
	lost = -1 // the client got no reply
)

// world is a sandbox on loopback with one number, one token and a still clock.
type world struct {
	*sandbox.Meta
	t       testing.TB
	ctx     context.Context
	server  *httptest.Server
	token   string
	elapsed atomic.Int64
}

type response struct {
	status, code, subcode int
	header                http.Header
	body                  string
}

func start(t testing.TB, n sandbox.Number) *world {
	w := &world{t: t, ctx: t.Context(), token: "token"}
	w.Meta = sandbox.New(sandbox.Options{Now: w.now})
	w.server = httptest.NewServer(w.Meta)
	t.Cleanup(w.server.Close)
	t.Cleanup(w.Close)
	n.ID = id
	w.PutNumber(n)
	w.PutToken(sandbox.Token{Value: w.token})
	return w
}

func (w *world) now() time.Time { return time.Unix(1_800_000_000, w.elapsed.Load()) }

func (w *world) advance(d time.Duration) { w.elapsed.Add(int64(d)) }

func (w *world) number() sandbox.Number {
	n, _ := w.Number(id)
	return n
}

func (w *world) do(method, path, body string) response {
	w.t.Helper()
	req, err := http.NewRequestWithContext(w.ctx, method, w.server.URL+path, strings.NewReader(body))
	if err != nil {
		w.t.Fatal(err)
	}
	req.Header.Set("Authorization", "Bearer "+w.token)
	req.Header.Set("Content-Type", "application/json")
	resp, err := w.server.Client().Do(req)
	if err != nil {
		return response{code: lost}
	}
	defer func() { _ = resp.Body.Close() }()
	raw, err := io.ReadAll(resp.Body)
	if err != nil {
		w.t.Fatal(err)
	}
	var graph struct {
		Error struct {
			Code    int `json:"code"`
			Subcode int `json:"error_subcode"`
		}
	}
	_ = json.Unmarshal(raw, &graph) // Raw and steering replies have other shapes.
	return response{resp.StatusCode, graph.Error.Code, graph.Error.Subcode, resp.Header, string(raw)}
}

func (w *world) get(path string) response        { return w.do("GET", path, "") }
func (w *world) read(fields string) string       { return w.get("/" + id + "?fields=" + fields).body }
func (w *world) post(edge, body string) response { return w.do("POST", "/v25.0/"+id+edge, body) }
func (w *world) setPIN(pin string) int           { return w.post("", `{"pin":"`+pin+`"}`).code }
func (w *world) deregister() int                 { return w.post("/deregister", "").code }

func (w *world) register(pin string) int {
	return w.post("/register", `{"messaging_product":"whatsapp","pin":"`+pin+`"}`).code
}

func (w *world) send() response {
	return w.post("/messages", `{"messaging_product":"whatsapp","to":"15550001111","type":"template","template":{"name":"hello"}}`)
}

func equal[T comparable](t testing.TB, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("got %v, want %v", got, want)
	}
}

func contains(t testing.TB, got string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(got, part) {
			t.Fatalf("%s\nlacks %s", got, part)
		}
	}
}
