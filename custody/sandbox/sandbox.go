// Package sandbox simulates the part of Meta's Graph API that concerns
// WhatsApp Business numbers and their two-step verification PINs.
//
// It follows Meta's documentation and public field reports, and has never been
// compared with the real service. It shares no code with Pinward's Graph
// client, so that a mistake in one is not mirrored in the other.
//
// The steering routes under /sandbox/ need no token and show PINs. Serve the
// sandbox on loopback only, and give it no real secret.
package sandbox

import (
	"net/http"
	"strings"
	"sync"
	"time"
)

// Options configures a sandbox. The zero value is ready to use.
type Options struct {
	// Now is the clock behind every limit, expiry and late write. It is called
	// from many goroutines. Nil means time.Now.
	Now func() time.Time
	// Latency is real time added to each Graph call before it is applied.
	Latency time.Duration
}

// Meta is a simulated Graph API. It is safe for concurrent use.
type Meta struct {
	now      func() time.Time
	latency  time.Duration
	steering http.Handler
	closed   chan struct{}
	closing  sync.Once

	mu         sync.Mutex
	numbers    map[string]*number
	wabas      map[string]*waba
	businesses map[string]*business
	tokens     map[string]Token
	usage      Usage
	faults     []*Fault
	hooks      []*Hook
	late       []lateWrite
	calls      []Call
}

// New returns a sandbox with no numbers and no tokens.
func New(o Options) *Meta {
	m := &Meta{
		now:        o.Now,
		latency:    o.Latency,
		closed:     make(chan struct{}),
		numbers:    map[string]*number{},
		wabas:      map[string]*waba{},
		businesses: map[string]*business{},
		tokens:     map[string]Token{},
	}
	if m.now == nil {
		m.now = time.Now
	}
	m.steering = m.steeringRoutes()
	return m
}

// ServeHTTP serves the steering API under /sandbox/, and Graph calls at every
// other path, with or without a version prefix such as /v25.0.
func (m *Meta) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if strings.HasPrefix(r.URL.Path, "/sandbox/") {
		m.steering.ServeHTTP(w, r)
		return
	}
	m.serveGraph(w, r)
}

// Close ends hung requests, present and future. Call it before closing the
// HTTP server, which would otherwise wait for them.
func (m *Meta) Close() {
	m.closing.Do(func() { close(m.closed) })
}

// lock takes the lock and lands the late writes that have come due. Nothing
// can observe the sandbox without it, so late writes need no timer and follow
// an injected clock.
func (m *Meta) lock() (now time.Time) {
	now = m.now()
	m.mu.Lock()
	m.landDue(now)
	return now
}
