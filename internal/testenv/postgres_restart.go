package testenv

import (
	"errors"
	"testing"
	"time"
)

// PostgresServer is a PostgreSQL that one test has to itself, and may crash.
type PostgresServer struct {
	// URL names an empty database, and holds across restarts.
	URL string

	cluster *cluster
}

// OwnPostgres starts a PostgreSQL for this test alone. It is much dearer than
// [Postgres].
func OwnPostgres(t testing.TB) *PostgresServer {
	t.Helper()
	c := &cluster{durable: true}
	t.Cleanup(c.remove)
	err := c.launch()
	if errors.Is(err, errNoPostgres) {
		missing(t, err)
	}
	must(t, err)
	return &PostgresServer{URL: c.url("postgres"), cluster: c}
}

// Crash stops the server at once, with no checkpoint. What was committed stays.
func (p *PostgresServer) Crash() { p.cluster.stop() }

// Start undoes Crash, and returns when the server has recovered.
func (p *PostgresServer) Start(t testing.TB) {
	t.Helper()
	// An outgoing connection may have borrowed the port meanwhile.
	for deadline := time.Now().Add(startTimeout); ; time.Sleep(100 * time.Millisecond) {
		if err := p.cluster.start(); !errors.Is(err, errPostgresExited) || time.Now().After(deadline) {
			must(t, err)
			return
		}
	}
}
