package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/pinward/pinward/cmd/internal/client"
	"github.com/pinward/pinward/cmd/internal/terminal"
)

func (a *app) revealCommand() *cobra.Command {
	var body client.RevealRequest
	cmd := a.clientCommand("reveal REF", "Show a number's PIN, on the record", func(s *session) error {
		if err := s.askReason(&body.Reason); err != nil {
			return err
		}
		r := read[client.Revealed](s.api.RevealPINWithResponse(s.ctx, s.args[0], body))
		if f, failed := errors.AsType[*failure](r.err); failed && f.unanswered {
			f.problem.Remedy += "; if it is down, `pinward recover show REF` reads the secret store directly"
		}
		return r.show(s, s.revealCard)
	})
	reasonFlag(cmd, &body.Reason)
	cmd.Flags().BoolVar(&body.BreakGlass, "break-glass", false, "cross the team boundary or go without approval, in an emergency; alerts, and queues a rotation")
	return cmd
}

func (s *session) revealCard(r client.Revealed) terminal.Card {
	n, found := s.describe(r.Number)
	card := terminal.Card{Title: numberTitle(n)}
	card.AddText("PIN", terminal.Text{Value: r.PIN, Tone: terminal.Strong})
	for _, candidate := range r.Candidates {
		card.AddText("Candidate", terminal.Text{Value: candidate.PIN + "   (version " + candidate.Version + ")", Tone: terminal.Caution})
	}
	card.Add("", when(len(r.Candidates) > 0, "Meta may hold any PIN shown here. Do not try them in turn: a few wrong tries lock the number"))
	card.AddText("State", pinText(r.PINState, when(n.PINState == r.PINState, n.PINEvidence)))
	card.Add("Audit", fmt.Sprintf("entry %d records that you saw this", r.AuditSeq))
	if found {
		addRotation(&card, n)
		card.Add("Next", s.nextStep(n))
	}
	return card
}
