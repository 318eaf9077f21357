package main

import (
	"cmp"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/pinward/pinward/cmd/internal/client"
	"github.com/pinward/pinward/cmd/internal/terminal"
)

func (a *app) peopleCommand() *cobra.Command {
	return group("people", "See who owns, knows and may reveal what",
		a.peopleList(),
		a.clientCommand("show HANDLE", "Show what a person owns, knows and may reveal", func(s *session) error {
			return read[client.Profile](s.api.GetPersonWithResponse(s.ctx, s.args[0])).show(s, profileCard)
		}),
		reasonCommand(a, "reinstate HANDLE", "Admit an offboarded person again; their numbers stay with the successor",
			func(_ *session, p client.Person) terminal.Card { return personCard(p) },
			func(s *session, body client.ReasonRequest) (response, error) {
				return s.api.ReinstateWithResponse(s.ctx, s.args[0], body)
			}),
		a.peopleRelink(),
	)
}

func (a *app) peopleRelink() *cobra.Command {
	var body client.RelinkRequest
	cmd := a.clientCommand("relink HANDLE", "Give a handle, and all that it owns, to another identity", func(s *session) error {
		if err := s.askReason(&body.Reason); err != nil {
			return err
		}
		return read[client.Person](s.api.RelinkWithResponse(s.ctx, s.args[0], body)).show(s, personCard)
	})
	requiredFlag(cmd, &body.Issuer, "issuer", "the issuer's `URL`, as the refused sign-in names it")
	requiredFlag(cmd, &body.Subject, "subject", "the person's `ID` at that issuer")
	reasonFlag(cmd, &body.Reason)
	return cmd
}

func (a *app) peopleList() *cobra.Command {
	var sp *span
	cmd := a.clientCommand("list", "List people and services", func(s *session) error {
		return s.people(*sp).show(s, table[client.Person]{
			headings: []string{"HANDLE", "STATUS", "ROLES", "TEAMS", "OWNS", "LAST SEEN"},
			row: func(p client.Person) []terminal.Text {
				return terminal.Row(p.Handle, statusOf(p), join(",", p.Roles...), join(",", p.Teams...), strconv.Itoa(p.Owns), clock(p.LastSeenAt))
			},
			none: "No people found.",
		})
	})
	sp = spanFlags(cmd, 0)
	return cmd
}

func (s *session) people(sp span) list[client.Person] {
	return readList[client.Person](sp, func(limit int, cursor string) (response, error) {
		return s.api.ListPeopleWithResponse(s.ctx, &client.ListPeopleParams{Limit: limit, Cursor: cursor})
	})
}

func statusOf(p client.Person) string {
	return cmp.Or(when(!p.OffboardedAt.IsZero(), "offboarded"), when(p.Service, "service"), "active")
}

func personCard(p client.Person) terminal.Card {
	card := terminal.Card{Title: p.Handle}
	card.Add("Status", aside(statusOf(p), prefixed("since ", clock(p.OffboardedAt))))
	card.Add("Roles", join(", ", p.Roles...))
	card.Add("Teams", join(", ", p.Teams...))
	card.Add("Issuer", p.Issuer)
	card.Add("Subject", p.Subject)
	card.Add("Last seen", cmp.Or(clock(p.LastSeenAt), "never signed in"))
	return card
}

func profileCard(p client.Profile) terminal.Card {
	card := personCard(p.Person)
	addNumbers(&card, "Owns", p.Owns)
	addNumbers(&card, "Knows", p.Knows)
	addNumbers(&card, "May reveal", p.MayReveal)
	card.Add("Tokens", prefixed("supplied the Meta token of ", join(", ", p.Tokens...)))
	return card
}

func addNumbers(card *terminal.Card, label string, page client.NumberPage) {
	card.Add(label, when(page.NextCursor != "", "more than ")+count(int64(len(page.Items)), "number", "numbers"))
	for _, n := range page.Items {
		card.Add("", numberTitle(n))
	}
}
