package main

import (
	"context"
	"errors"
	"net/http"
	"strings"

	"github.com/spf13/cobra"

	"github.com/pinward/pinward/cmd/internal/client"
	"github.com/pinward/pinward/cmd/internal/login"
	"github.com/pinward/pinward/cmd/internal/terminal"
)

const defaultListen = "127.0.0.1:8470"

// session is one run of a client command.
type session struct {
	*app
	ctx     context.Context
	api     *client.ClientWithResponses
	address string
	args    []string
	json    bool
	// metaToken stands in for the connection's, if the person gave one.
	metaToken string
}

// clientCommand makes a command that talks to the server and takes --json.
// The words of use after the first name its arguments; one in brackets is optional,
// and with dots it repeats.
func (a *app) clientCommand(use, short string, run func(*session) error) *cobra.Command {
	cmd := &cobra.Command{Use: use, Short: short}
	asJSON := cmd.Flags().Bool("json", false, "print the server's JSON")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		s, err := a.connect(cmd.Context())
		if err != nil {
			return err
		}
		s.args, s.json = args, *asJSON
		return run(s)
	}
	return cmd
}

// connect opens a session as the environment directs.
func (a *app) connect(ctx context.Context) (*session, error) {
	server, err := a.serverAddress()
	if err != nil {
		return nil, err
	}
	c, err := a.credentialFor(server)
	if err != nil {
		return nil, err
	}
	return a.connectWith(ctx, server.String(), c.token)
}

func (a *app) connectTo(ctx context.Context, address, token string) (*session, error) {
	return a.connectWith(ctx, address, login.Fixed("the session", token))
}

// connectWith sends no token if the source is nil.
func (a *app) connectWith(ctx context.Context, address string, token login.Source) (*session, error) {
	transport, err := a.transportTo(address)
	if err != nil {
		return nil, err
	}
	api, err := client.NewClientWithResponses(address, client.WithHTTPClient(&caller{
		token: token,
		http: http.Client{
			// Following a redirect would send a PIN to wherever it points.
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
			Transport:     transport,
		},
	}))
	return &session{app: a, ctx: ctx, api: api, address: address}, err
}

func reasonFlag(cmd *cobra.Command, reason *string) {
	cmd.Flags().StringVar(reason, "reason", "", "why, for the audit log; asked for on a terminal")
}

// noteFlag adds a --reason that may be left out.
func noteFlag(cmd *cobra.Command, reason *string) {
	cmd.Flags().StringVar(reason, "reason", "", "why, for the audit log")
}

// noteCommand makes a command that sends an optional reason and prints a card.
func noteCommand[T any](a *app, use, short string, card func(*session, T) terminal.Card, send func(*session, client.NoteRequest) (response, error)) *cobra.Command {
	var body client.NoteRequest
	cmd := a.clientCommand(use, short, func(s *session) error {
		return read[T](send(s, body)).show(s, func(value T) terminal.Card { return card(s, value) })
	})
	noteFlag(cmd, &body.Reason)
	return cmd
}

// reasonCommand is noteCommand for a reason that is required.
func reasonCommand[T any](a *app, use, short string, card func(*session, T) terminal.Card, send func(*session, client.ReasonRequest) (response, error)) *cobra.Command {
	var body client.ReasonRequest
	cmd := a.clientCommand(use, short, func(s *session) error {
		if err := s.askReason(&body.Reason); err != nil {
			return err
		}
		return read[T](send(s, body)).show(s, func(value T) terminal.Card { return card(s, value) })
	})
	reasonFlag(cmd, &body.Reason)
	return cmd
}

// askReason fills in a reason that --reason did not give.
func (s *session) askReason(reason *string) (err error) {
	if strings.TrimSpace(*reason) == "" && s.term.Interactive() {
		if *reason, err = s.term.Ask(s.ctx, "Reason, for the audit log"); err != nil {
			return err
		}
	}
	if strings.TrimSpace(*reason) == "" {
		return usageErrorf("--reason is required: it goes into the audit log")
	}
	return nil
}

// askSecret reads a secret from a hidden prompt, or the next line of stdin.
func (s *session) askSecret(name string, secret *string) (err error) {
	*secret, err = s.term.Secret(s.ctx, name)
	switch {
	case errors.Is(err, terminal.ErrTooLong):
		return usageErrorf("%s: %v", name, err)
	case err == nil && *secret == "":
		return usageErrorf("%s: nothing was given; type it at the prompt, or send it as a line of standard input", name)
	}
	return err
}
