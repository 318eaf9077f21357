package main

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/pinward/pinward/cmd/internal/client"
	"github.com/pinward/pinward/cmd/internal/terminal"
)

func (a *app) whoamiCommand() *cobra.Command {
	return a.clientCommand("whoami", "Show who you are, and which claim gave each role and team", func(s *session) error {
		return read[client.Identity](s.api.WhoamiWithResponse(s.ctx)).show(s, identityCard)
	})
}

func identityCard(me client.Identity) terminal.Card {
	card := terminal.Card{Title: aside(me.Handle, when(me.Service, "a service"))}
	card.Add("Roles", when(len(me.Roles) == 0, "none: you may act on the numbers that you own"))
	addGranted(&card, "Roles", me.Roles, me.Grants, func(g client.Grant) string { return g.Role })
	addGranted(&card, "Teams", me.Teams, me.Grants, func(g client.Grant) string { return g.Team })
	card.Add("Issuer", me.Issuer)
	card.Add("Subject", when(me.Subject != me.Handle, me.Subject))
	card.Add("Note", me.Note)
	return card
}

// addGranted gives each name a row, with the claims that gave it.
func addGranted(card *terminal.Card, label string, names []string, grants []client.Grant, gives func(client.Grant) string) {
	for i, name := range names {
		var claims []string
		for _, g := range grants {
			if gives(g) == name {
				claims = append(claims, g.Claim+" = "+g.Value)
			}
		}
		card.Add(when(i == 0, label), aside(name, prefixed("from ", strings.Join(claims, "; "))))
	}
}
