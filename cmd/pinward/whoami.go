package main

import (
	"cmp"
	"strings"

	"github.com/spf13/cobra"

	"github.com/pinward/pinward/cmd/internal/client"
	"github.com/pinward/pinward/cmd/internal/terminal"
)

func (a *app) whoamiCommand() *cobra.Command {
	return a.clientCommand("whoami", "Show who your token belongs to", func(s *session) error {
		return read[client.Identity](s.api.WhoamiWithResponse(s.ctx)).show(s, func(me client.Identity) terminal.Card {
			card := terminal.Card{Title: aside(me.Handle, when(me.Service, "a service"))}
			card.Add("Roles", cmp.Or(strings.Join(me.Roles, ", "), "none: you may act on the numbers that you own"))
			card.Add("Teams", strings.Join(me.Teams, ", "))
			card.Add("Issuer", me.Issuer)
			return card
		})
	})
}
