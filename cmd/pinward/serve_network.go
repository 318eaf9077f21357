package main

import (
	"crypto/sha256"
	"crypto/tls"
	"errors"
	"log/slog"
	"net"
	"net/netip"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"
)

// defaultShutdownDelay lets a load balancer see /readyz fail. Loopback has none.
const defaultShutdownDelay = 5 * time.Second

// networkFlags say where a server listens, and whom it believes.
type networkFlags struct {
	listen            string
	certFile, keyFile string
	allowPlain        bool
	proxies           []string
	delaySeconds      *int
}

func (n *networkFlags) add(cmd *cobra.Command) {
	f := cmd.Flags()
	f.StringVar(&n.listen, "listen", defaultListen, "the `ADDRESS` to serve on; port 0 picks a free one")
	f.StringVar(&n.certFile, "tls-cert", "", "the PEM `FILE` of the certificate chain; read again when it is renewed")
	f.StringVar(&n.keyFile, "tls-key", "", "the PEM `FILE` of its private key")
	f.BoolVar(&n.allowPlain, "allow-plain-http", false, "serve without TLS off loopback, for a proxy that ends TLS")
	f.StringSliceVar(&n.proxies, "trusted-proxy", nil, "a `CIDR` of proxies whose X-Forwarded-For is believed; repeatable")
	periodFlag(cmd, &n.delaySeconds, time.Second, "shutdown-delay", "how long to go on serving after SIGTERM while /readyz fails; 5s by default, 0s on loopback", "whole seconds, such as 10s")
}

// configure checks the flags, and fills in door, before anything listens.
func (n *networkFlags) configure(door *entrance, log *slog.Logger) (*net.TCPAddr, error) {
	address, err := net.ResolveTCPAddr("tcp", n.listen)
	if err != nil {
		return nil, fail(exitFailed, err.Error(), "choose another address with --listen")
	}
	switch {
	case (n.certFile == "") != (n.keyFile == ""):
		return nil, usageErrorf("--tls-cert and --tls-key go together")
	case n.certFile != "":
		c := &certificate{certFile: n.certFile, keyFile: n.keyFile, log: log}
		if err := c.load(); err != nil {
			return nil, usageErrorf("--tls-cert and --tls-key: %v", err)
		}
		door.tls = &tls.Config{MinVersion: tls.VersionTLS12, GetCertificate: c.get}
	case !address.IP.IsLoopback() && !n.allowPlain:
		return nil, usageErrorf("plain HTTP off loopback would carry PINs and tokens in clear: give --tls-cert and --tls-key, or --allow-plain-http behind a proxy that ends TLS")
	}
	for _, text := range n.proxies {
		prefix, err := netip.ParsePrefix(strings.TrimSpace(text))
		if err != nil {
			return nil, usageErrorf("--trusted-proxy takes a CIDR, such as 10.0.0.0/24 or 10.0.0.7/32")
		}
		door.proxies = append(door.proxies, prefix)
	}
	if n.delaySeconds != nil {
		door.shutdownDelay = time.Duration(*n.delaySeconds) * time.Second
	} else if !address.IP.IsLoopback() {
		door.shutdownDelay = defaultShutdownDelay
	}
	return address, nil
}

// certificate follows a pair of files. Reading them costs less than the
// handshake that asks, and no way of replacing them goes unseen.
type certificate struct {
	certFile, keyFile string
	log               *slog.Logger

	mu      sync.Mutex
	seen    [sha256.Size]byte
	current *tls.Certificate
}

// get keeps the last good pair while a renewal has written only half of the next.
func (c *certificate) get(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := c.load(); err != nil {
		c.log.Warn("the TLS files have changed and cannot be used; keeping the last certificate", "error", err)
	}
	return c.current, nil
}

// load reports each bad state of the files once.
func (c *certificate) load() error {
	cert, certErr := os.ReadFile(c.certFile)
	key, keyErr := os.ReadFile(c.keyFile)
	sum := sha256.Sum256(slices.Concat(cert, key))
	if sum == c.seen {
		return nil
	}
	c.seen = sum
	if err := errors.Join(certErr, keyErr); err != nil {
		return err
	}
	pair, err := tls.X509KeyPair(cert, key)
	if err == nil {
		c.current = &pair
	}
	return err
}
