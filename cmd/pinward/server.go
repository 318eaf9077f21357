package main

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"

	"github.com/pinward/pinward/api"
	"github.com/pinward/pinward/custody"
)

// shutdownGrace is how long requests may finish once the listener is closed.
const shutdownGrace = 5 * time.Second

// server is a started custody service behind the HTTP API.
type server struct {
	custody       *custody.Service
	http          *http.Server
	failed        chan error
	draining      chan struct{}
	shutdownDelay time.Duration
}

// entrance is how callers reach a server and sign in. The zero value is the
// listener's own address and the built-in issuer.
type entrance struct {
	publicURL string
	issuers   api.Issuers
	tls       *tls.Config
	proxies   []netip.Prefix
	// shutdownDelay is how long the server goes on serving while /readyz fails.
	shutdownDelay time.Duration
}

// startServer starts a server with the default entrance.
func startServer(ctx context.Context, listener net.Listener, config custody.Config) (*server, error) {
	return entrance{}.start(ctx, listener, config)
}

// listenerURL is empty for a listener on every interface, whose address names no host.
func (e entrance) listenerURL(listener net.Listener) string {
	host, _, _ := net.SplitHostPort(listener.Addr().String())
	if net.ParseIP(host).IsUnspecified() {
		return ""
	}
	return "http" + when(e.tls != nil, "s") + "://" + listener.Addr().String()
}

// start returns once the server answers on listener. ctx bounds only the start.
func (e entrance) start(ctx context.Context, listener net.Listener, config custody.Config) (*server, error) {
	metrics := prometheus.NewRegistry()
	metrics.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	config.Metrics = metrics
	service, err := custody.Open(ctx, config)
	if err != nil {
		return nil, err
	}
	draining := make(chan struct{})
	handler, err := api.New(api.Config{
		Custody: service, Logger: config.Logger, Metrics: metrics,
		Issuers: e.issuers, PublicURL: cmp.Or(e.publicURL, e.listenerURL(listener)),
		TrustedProxies: e.proxies, Draining: draining,
	})
	if err == nil {
		err = service.Start(ctx)
	}
	if err != nil {
		return nil, errors.Join(err, service.Close())
	}
	s := &server{custody: service, failed: make(chan error, 1), draining: draining, shutdownDelay: e.shutdownDelay, http: &http.Server{
		Handler:           handler,
		ReadHeaderTimeout: 10 * time.Second,
		ReadTimeout:       time.Minute,
		WriteTimeout:      time.Hour, // an export of the audit log is one reply
		IdleTimeout:       2 * time.Minute,
		MaxHeaderBytes:    64 << 10,
		ErrorLog:          slog.NewLogLogger(config.Logger.Handler(), slog.LevelWarn),
	}}
	if e.tls != nil {
		listener = tls.NewListener(listener, e.tls)
	}
	go func() { s.failed <- s.http.Serve(listener) }()
	return s, nil
}

// wait returns nil when ctx ends, or the error that ended the server.
func (s *server) wait(ctx context.Context) error {
	select {
	case <-ctx.Done():
		return nil
	case err := <-s.failed:
		return err
	}
}

// stop ends requests first, so that none meets a closed database.
func (s *server) stop() error {
	close(s.draining)
	s.http.SetKeepAlivesEnabled(false)
	time.Sleep(s.shutdownDelay)
	ctx, cancel := context.WithTimeout(context.Background(), shutdownGrace)
	defer cancel()
	if s.http.Shutdown(ctx) != nil {
		_ = s.http.Close()
	}
	return s.custody.Close()
}
