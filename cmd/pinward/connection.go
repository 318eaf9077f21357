package main

import (
	"cmp"
	"strings"

	"github.com/google/uuid"
	"github.com/spf13/cobra"

	"github.com/pinward/pinward/cmd/internal/client"
	"github.com/pinward/pinward/cmd/internal/terminal"
)

func (a *app) connectionCommand() *cobra.Command {
	return group("connection", "Keep the Meta tokens through which numbers are reached",
		a.connectionAdd(),
		a.connectionImport(),
		a.connectionReplaceToken(),
		a.clientCommand("check NAME", "Ask Meta for a token's validity, scopes and expiry", func(s *session) error {
			r := read[client.Connection](s.api.CheckConnectionWithResponse(s.ctx, s.args[0]))
			if err := r.show(s, s.connectionCard); err != nil || usable(r.value) {
				return err
			}
			return exitAttention
		}),
		a.clientCommand("show NAME", "Show a connection, never its token", func(s *session) error {
			return read[client.Connection](s.api.GetConnectionWithResponse(s.ctx, s.args[0])).show(s, s.connectionCard)
		}),
		a.connectionList(),
	)
}

func (a *app) connectionAdd() *cobra.Command {
	var with metaSecrets
	cmd := a.clientCommand("add NAME", "Store a Meta token under a name", func(s *session) error {
		secrets, err := with.ask(s)
		if err != nil {
			return err
		}
		params := client.AddConnectionParams{IdempotencyKey: uuid.NewString()}
		return read[client.Connection](s.api.AddConnectionWithResponse(s.ctx, &params, client.ConnectionRequest{
			Name: s.args[0], AccessToken: secrets.AccessToken, AppSecret: secrets.AppSecret, VerifyToken: secrets.VerifyToken,
		})).show(s, func(c client.Connection) terminal.Card {
			card := s.connectionCard(c)
			card.Add("Next", when(usable(c), s.advise("shows the numbers that it reaches", "discover", c.Name)))
			card.Add("Next", when(usable(c), s.commandLine("number", "enrol", "--connection", c.Name, "--phone-number-id", "ID", "--owner", "HANDLE")))
			return card
		})
	})
	cmd.ValidArgsFunction = cobra.NoFileCompletions
	with.flags(cmd)
	return cmd
}

func (a *app) connectionReplaceToken() *cobra.Command {
	var with metaSecrets
	cmd := a.clientCommand("replace-token NAME", "Replace a connection's token", func(s *session) error {
		secrets, err := with.ask(s)
		if err != nil {
			return err
		}
		return read[client.Connection](s.api.ReplaceConnectionTokenWithResponse(s.ctx, s.args[0], secrets)).show(s, s.connectionCard)
	})
	with.flags(cmd)
	return cmd
}

func (a *app) connectionList() *cobra.Command {
	var sp *span
	cmd := a.clientCommand("list", "List connections", func(s *session) error {
		return s.connections(*sp).show(s, table[client.Connection]{
			headings: []string{"NAME", "TOKEN", "EXPIRES", "SUPPLIED BY"},
			row: func(c client.Connection) []terminal.Text {
				return []terminal.Text{{Value: c.Name}, tokenText(c), {Value: expiry(c)}, {Value: c.SuppliedBy}}
			},
			none: "No connections. Add one with: " + s.commandLine("connection", "add", "NAME"),
		})
	})
	sp = spanFlags(cmd, 0)
	return cmd
}

func (s *session) connections(sp span) list[client.Connection] {
	return readList[client.Connection](sp, func(limit int, cursor string) (response, error) {
		return s.api.ListConnectionsWithResponse(s.ctx, &client.ListConnectionsParams{Limit: limit, Cursor: cursor})
	})
}

// metaSecrets says which secrets come with the access token.
type metaSecrets struct{ appSecret, verifyToken bool }

func (m *metaSecrets) flags(cmd *cobra.Command) {
	cmd.Long = cmd.Short + `.

Secrets are read from hidden prompts, or from standard input, one a line: the
access token, then the app secret and the verify token if their flags are given.`
	cmd.Flags().BoolVar(&m.appSecret, "with-app-secret", false, "also read the app secret")
	cmd.Flags().BoolVar(&m.verifyToken, "with-verify-token", false, "also read the webhook's verify token")
}

func (m *metaSecrets) ask(s *session) (r client.ReplaceTokenRequest, err error) {
	err = s.askSecret("Access token", &r.AccessToken)
	if err == nil && m.appSecret {
		err = s.askSecret("App secret", &r.AppSecret)
	}
	if err == nil && m.verifyToken {
		err = s.askSecret("Verify token", &r.VerifyToken)
	}
	return r, err
}

func usable(c client.Connection) bool {
	return c.State == client.ConnectionStateValid && len(c.MissingScopes) == 0
}

func tokenText(c client.Connection) terminal.Text {
	text := terminal.Text{Value: string(c.State) + prefixed(", but lacks ", strings.Join(c.MissingScopes, " and ")), Tone: terminal.Caution}
	switch {
	case usable(c):
		text.Tone = terminal.Good
	case c.State == client.ConnectionStatePaused:
		text = terminal.Text{Value: "paused: Meta refused it", Tone: terminal.Bad}
	}
	return text
}

func expiry(c client.Connection) string {
	return cmp.Or(clock(c.ExpiresAt), when(c.State == client.ConnectionStateValid, "never"))
}

func (s *session) connectionCard(c client.Connection) terminal.Card {
	card := terminal.Card{Title: "Connection " + c.Name}
	card.AddText("Token", tokenText(c))
	card.Add("Scopes", strings.Join(c.Scopes, ", "))
	card.Add("Expires", expiry(c))
	card.Add("Checked", clock(c.CheckedAt))
	card.Add("Secret", when(c.HasAppSecret, "an app secret is stored"))
	card.Add("From", c.SuppliedBy)
	switch {
	case c.State == client.ConnectionStateUnchecked:
		card.Add("Next", s.advise("Meta has not vouched for the token yet", "connection", "check", c.Name))
	case !usable(c):
		card.Add("Next", s.commandLine("connection", "replace-token", c.Name))
	}
	return card
}
