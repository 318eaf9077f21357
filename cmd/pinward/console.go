package main

import (
	"github.com/spf13/cobra"

	"github.com/pinward/pinward/cmd/internal/client"
)

func (a *app) consoleCommand() *cobra.Command {
	return a.clientCommand("console", "Print a link that signs you in to the web console, once", func(s *session) error {
		r := read[client.Link](s.api.MakeLinkWithResponse(s.ctx))
		if r.err != nil || s.json {
			return r.show(s, nil)
		}
		s.term.Note("This link signs in as you, once, until " + clock(r.value.ExpiresAt) + ". Do not share it.")
		return s.term.Line(s.linkTo(r.value))
	})
}

func (s *session) linkTo(link client.Link) string {
	return s.address + link.Path
}
