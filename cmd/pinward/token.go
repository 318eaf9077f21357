package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/user"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/pinward/pinward/cmd/internal/client"
	"github.com/pinward/pinward/cmd/internal/terminal"
	"github.com/pinward/pinward/custody"
	"github.com/pinward/pinward/policies"
)

func (a *app) tokenCommand() *cobra.Command {
	return group("token", "Issue, list and revoke the built-in issuer's tokens", a.tokenIssue(), a.tokenList(),
		noteCommand(a, "revoke ID", "Revoke a token at once", tokenCard, func(s *session, body client.NoteRequest) (response, error) {
			return s.api.RevokeTokenWithResponse(s.ctx, s.args[0], body)
		}),
	)
}

func (a *app) tokenList() *cobra.Command {
	var (
		sp      *span
		subject string
	)
	cmd := a.clientCommand("list", "List the tokens that have not expired, newest first", func(s *session) error {
		return s.tokens(*sp, subject).show(s, table[client.Token]{
			headings: []string{"ID", "SUBJECT", "ROLES", "TEAMS", "ISSUED BY", "EXPIRES", "REVOKED"},
			row: func(t client.Token) []terminal.Text {
				return terminal.Row(t.ID, t.Subject, join(",", t.Roles...), join(",", t.Teams...), t.IssuedBy, clock(t.ExpiresAt), clock(t.RevokedAt))
			},
			none: "No tokens found.",
		})
	})
	cmd.Flags().Var(filledValue{&subject}, "subject", "only the tokens of this `HANDLE`")
	sp = spanFlags(cmd, 0)
	return cmd
}

func (s *session) tokens(sp span, subject string) list[client.Token] {
	return readList[client.Token](sp, func(limit int, cursor string) (response, error) {
		return s.api.ListTokensWithResponse(s.ctx, &client.ListTokensParams{Subject: subject, Limit: limit, Cursor: cursor})
	})
}

func tokenCard(_ *session, t client.Token) terminal.Card {
	card := terminal.Card{Title: "Token " + t.ID}
	card.Add("Subject", t.Subject)
	card.Add("Roles", join(", ", t.Roles...))
	card.Add("Teams", join(", ", t.Teams...))
	card.Add("Issued", aside(clock(t.CreatedAt), prefixed("by ", t.IssuedBy)))
	card.Add("Revoked", clock(t.RevokedAt))
	return card
}

func (a *app) tokenIssue() *cobra.Command {
	var (
		config  custody.Config
		request custody.TokenRequest
		asJSON  bool
	)
	seconds := new(int(12 * time.Hour / time.Second))
	cmd := &cobra.Command{
		Use:   "issue",
		Short: "Issue a token, on the record",
		Long: `Issue a token, on the record.

It opens the server's own storage, so give it the same storage flags or
environment. A token with no role may act on the numbers that its subject owns.`,
		Example: "  export PINWARD_TOKEN=$(pinward token issue --subject ada@example.com --role admin)",
		RunE: func(cmd *cobra.Command, _ []string) error {
			if request.TTL = time.Duration(*seconds) * time.Second; request.TTL <= 0 {
				return usageErrorf("--ttl must be more than zero")
			}
			if err := checkStorage(config); err != nil {
				return err
			}
			a.warnOfUnknownRoles(request.Roles)
			config.Logger = slog.New(slog.NewJSONHandler(a.term.Err, &slog.HandlerOptions{Level: slog.LevelWarn}))
			request.IssuedBy = osUser()
			issued, err := issueToken(cmd.Context(), config, request)
			switch {
			case err != nil:
				return localFailure(err)
			case asJSON:
				return json.NewEncoder(a.term.Out).Encode(issued)
			}
			return a.term.Line(issued.Token)
		},
	}
	storageFlags(cmd, &config)
	a.readFromEnvironment(cmd)
	requiredFlag(cmd, &request.Subject, "subject", "the person's `HANDLE`, usually an email address")
	f := cmd.Flags()
	f.StringSliceVar(&request.Roles, "role", nil, "a `ROLE`; repeatable: "+strings.Join(policies.Roles(), ", "))
	f.StringArrayVar(&request.Teams, "team", nil, "a `TEAM`; repeatable")
	periodFlag(cmd, &seconds, time.Second, "ttl", "how long the token lasts, 12h by default", "a time such as 30m, 8h or 90d")
	f.BoolVar(&asJSON, "json", false, "print JSON, with the token's id and expiry")
	completeFlag(cmd, "role", cobra.FixedCompletions(policies.Roles(), cobra.ShellCompDirectiveNoFileComp))
	return cmd
}

func (a *app) warnOfUnknownRoles(roles []string) {
	for _, role := range roles {
		if !slices.Contains(policies.Roles(), role) {
			a.term.Note(fmt.Sprintf("Warning: the role %q grants nothing unless a policy given to the server with --policy names it. The built-in roles are %s.",
				role, strings.Join(policies.Roles(), ", ")))
		}
	}
}

func issueToken(ctx context.Context, config custody.Config, request custody.TokenRequest) (custody.IssuedToken, error) {
	service, err := custody.Open(ctx, config)
	if err != nil {
		return custody.IssuedToken{}, err
	}
	issued, err := service.IssueToken(ctx, request)
	return issued, errors.Join(err, service.Close())
}

func osUser() string {
	if u, err := user.Current(); err == nil {
		return u.Username
	}
	return fmt.Sprint("uid ", os.Getuid())
}
