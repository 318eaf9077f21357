// Package login gets the bearer tokens that the command line sends: from a
// person's sign-in at an OpenID Connect provider, or from the platform that
// runs a script.
package login

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"
)

// ErrUnavailable marks the failure of a provider or a platform to answer.
// Unlike a refusal, it may pass.
var ErrUnavailable = errors.New("unavailable")

// web follows no redirect, which could carry a refresh token elsewhere.
var web = &http.Client{
	Timeout:       30 * time.Second,
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

// Client is the command line as an issuer knows it. It has no secret.
type Client struct {
	Issuer string   `json:"issuer"`
	ID     string   `json:"client_id"`
	Scopes []string `json:"scopes"`
}

// Login is a person's sign-in. Its ID token is the bearer token.
type Login struct {
	Client
	IDToken      string    `json:"id_token"`
	RefreshToken string    `json:"refresh_token"`
	ExpiresAt    time.Time `json:"expires_at"`
}

// Provider is an issuer whose endpoints are known.
type Provider struct {
	client   Client
	config   oauth2.Config
	verifier *oidc.IDTokenVerifier
}

// Discover reads an issuer's published configuration.
func Discover(ctx context.Context, c Client) (*Provider, error) {
	if err := checkURL("the issuer", c.Issuer); err != nil {
		return nil, err
	}
	found, err := oidc.NewProvider(oidc.ClientContext(ctx, web), c.Issuer)
	if err != nil {
		return nil, fmt.Errorf("the issuer %s is %w: %w", c.Issuer, ErrUnavailable, err)
	}
	endpoint := found.Endpoint()
	// Left to guess the style, oauth2 would send a one-time code twice.
	endpoint.AuthStyle = oauth2.AuthStyleInParams
	for _, address := range []string{endpoint.AuthURL, endpoint.TokenURL, endpoint.DeviceAuthURL} {
		if err := checkURL("an endpoint of the issuer", cmp.Or(address, c.Issuer)); err != nil {
			return nil, err
		}
	}
	if !slices.Contains(c.Scopes, oidc.ScopeOpenID) {
		c.Scopes = append([]string{oidc.ScopeOpenID}, c.Scopes...)
	}
	return &Provider{
		client:   c,
		config:   oauth2.Config{ClientID: c.ID, Endpoint: endpoint, Scopes: c.Scopes},
		verifier: found.Verifier(&oidc.Config{ClientID: c.ID}),
	}, nil
}

// checkURL keeps tokens off the network in clear, and keeps whatever is not a
// web page from the program that opens the browser.
func checkURL(what, address string) error {
	u, err := url.Parse(address)
	if err == nil && (u.Scheme == "https" || u.Scheme == "http" && (u.Hostname() == "localhost" || net.ParseIP(u.Hostname()).IsLoopback())) {
		return nil
	}
	return fmt.Errorf("%s is neither an https URL nor on loopback", what)
}

// Device signs in on another device. It calls show with the page to visit and
// the code to type there, and waits until the person has done so.
func (p *Provider) Device(ctx context.Context, show func(page, code string)) (Login, error) {
	if p.config.Endpoint.DeviceAuthURL == "" {
		return Login{}, fmt.Errorf("the issuer %s does not offer the device flow", p.client.Issuer)
	}
	ctx = oidc.ClientContext(ctx, web)
	device, err := p.config.DeviceAuth(ctx)
	if err != nil {
		return Login{}, p.explain(err)
	}
	show(cmp.Or(device.VerificationURIComplete, device.VerificationURI), device.UserCode)
	token, err := p.config.DeviceAccessToken(ctx, device)
	if err != nil {
		return Login{}, p.explain(err)
	}
	return p.accept(ctx, token, "")
}

func (p *Provider) refresh(ctx context.Context, refreshToken string) (Login, error) {
	token, err := p.config.TokenSource(oidc.ClientContext(ctx, web), &oauth2.Token{RefreshToken: refreshToken}).Token()
	if err != nil {
		return Login{}, p.explain(err)
	}
	return p.accept(ctx, token, "")
}

// accept verifies the ID token of a reply. nonce is empty if the flow sent none.
func (p *Provider) accept(ctx context.Context, token *oauth2.Token, nonce string) (Login, error) {
	raw, _ := token.Extra("id_token").(string)
	if raw == "" {
		return Login{}, fmt.Errorf("the issuer %s sent no ID token", p.client.Issuer)
	}
	id, err := p.verifier.Verify(ctx, raw)
	if err != nil {
		return Login{}, fmt.Errorf("the ID token from %s is not valid: %w", p.client.Issuer, err)
	}
	if nonce != "" && id.Nonce != nonce {
		return Login{}, fmt.Errorf("the ID token from %s belongs to another sign-in: its nonce differs", p.client.Issuer)
	}
	return Login{Client: p.client, IDToken: raw, RefreshToken: token.RefreshToken, ExpiresAt: id.Expiry}, nil
}

// explain replaces oauth2's error, which may quote the whole reply.
func (p *Provider) explain(err error) error {
	e, answered := errors.AsType[*oauth2.RetrieveError](err)
	switch {
	case !answered:
		return fmt.Errorf("the issuer %s is %w: %w", p.client.Issuer, ErrUnavailable, err)
	case e.Response.StatusCode >= http.StatusInternalServerError:
		return fmt.Errorf("the issuer %s is %w: HTTP %d", p.client.Issuer, ErrUnavailable, e.Response.StatusCode)
	}
	return p.refusal(cmp.Or(e.ErrorCode, e.Response.Status), e.ErrorDescription)
}

func (p *Provider) refusal(code, description string) error {
	if description != "" {
		code += ": " + description
	}
	return fmt.Errorf("the issuer %s refused: %s", p.client.Issuer, code)
}
