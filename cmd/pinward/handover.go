package main

import (
	"time"

	"github.com/spf13/cobra"

	"github.com/pinward/pinward/cmd/internal/client"
	"github.com/pinward/pinward/cmd/internal/terminal"
)

var handovers = longWork[client.Handover]{
	get: func(s *session, h client.Handover, prefer string, summary bool) (response, error) {
		return s.api.GetHandoverWithResponse(s.ctx, h.ID, &client.GetHandoverParams{Prefer: prefer, Summary: summary})
	},
	progress: func(h client.Handover) (client.Progress, bool) { return h.Progress, h.State == client.RunStateRunning },
	resume:   func(h client.Handover) []string { return []string{"handover", "show", h.ID, "--wait"} },
	card:     (*session).handoverCard,
	exit:     func(h client.Handover) exitCode { return exitForRun(h.State, false) },
}

func (a *app) handoverCommand() *cobra.Command {
	return group("handover", "Move numbers to a new owner, with new PINs",
		a.handoverPropose(),
		handovers.stepCommand(a, "accept HANDOVER", "Accept an offer, or acknowledge an assignment", func(s *session, body client.NoteRequest) (response, error) {
			return s.api.AcceptHandoverWithResponse(s.ctx, s.args[0], nil, body)
		}),
		noteCommand(a, "decline HANDOVER", "Decline an offer", (*session).handoverCard, func(s *session, body client.NoteRequest) (response, error) {
			return s.api.DeclineHandoverWithResponse(s.ctx, s.args[0], body)
		}),
		noteCommand(a, "cancel HANDOVER", "Withdraw an offer", (*session).handoverCard, func(s *session, body client.NoteRequest) (response, error) {
			return s.api.CancelHandoverWithResponse(s.ctx, s.args[0], body)
		}),
		handovers.stepCommand(a, "retry HANDOVER", "Try the numbers that failed again", func(s *session, body client.NoteRequest) (response, error) {
			return s.api.RetryHandoverWithResponse(s.ctx, s.args[0], nil, body)
		}),
		handovers.showCommand(a, "show HANDOVER", "Show a handover; once it has ended, its receipt", func(id string) client.Handover { return client.Handover{ID: id} }),
		a.handoverList(),
	)
}

func (a *app) handoverPropose() *cobra.Command {
	var (
		body  client.HandoverRequest
		hours *int
		w     waiter
	)
	cmd := a.clientCommand("propose [REF...]", "Offer numbers to a person, or assign them", func(s *session) error {
		switch {
		case (len(s.args) == 0) == (body.From == ""):
			return usageErrorf("give either REFs or --from")
		case hours == nil:
		case body.Assign:
			return usageErrorf("--expires-in is for an offer; --assign moves the numbers at once")
		case *hours == 0:
			return usageErrorf("--expires-in must be at least 1h")
		default:
			body.ExpiresInHours = *hours
		}
		if err := s.askReason(&body.Reason); err != nil {
			return err
		}
		body.Numbers = s.args
		send := func(key string) (response, error) {
			return s.api.ProposeHandoverWithResponse(s.ctx, &client.ProposeHandoverParams{IdempotencyKey: key}, body)
		}
		if w.begin(s); body.Assign {
			return handovers.start(&w, send)
		}
		return handovers.show(s, insist[client.Handover](&w, s.commandLine("handover", "list"), send))
	})
	cmd.Example = `  pinward handover propose +16502530000 --to bob@example.com --reason "changing teams"
  pinward handover propose --from ada@example.com --to bob@example.com --assign --reason "long leave"`
	requiredFlag(cmd, &body.To, "to", "the `HANDLE` of the new owner")
	f := cmd.Flags()
	f.StringVar(&body.From, "from", "", "in place of REFs, all that this `HANDLE` owns")
	f.BoolVar(&body.NoRotate, "no-rotate", false, "probe the PIN and keep it, because another system also holds it")
	f.BoolVar(&body.Assign, "assign", false, "move them at once (admins and services); the recipient acknowledges later")
	f.BoolVar(&body.BreakGlass, "break-glass", false, "allow handing another's number to yourself")
	periodFlag(cmd, &hours, time.Hour, "expires-in", "how long the offer stands, a week by default", "whole hours or days, such as 12h or 3d")
	reasonFlag(cmd, &body.Reason)
	w.startFlags(cmd)
	a.completeHandles(cmd, "to", "from")
	return cmd
}

func (a *app) handoverList() *cobra.Command {
	var (
		params client.ListHandoversParams
		sp     *span
	)
	cmd := a.clientCommand("list", "List handovers, newest first", func(s *session) error {
		return s.handovers(params, *sp).show(s, table[client.Handover]{
			headings: []string{"ID", "PROPOSED", "BY", "TO", "STATE", "NUMBERS"},
			row: func(h client.Handover) []terminal.Text {
				return terminal.Row(h.ID, clock(h.CreatedAt), h.RequestedBy, h.To, string(h.State), progressText(h.Progress))
			},
			none: "No handovers found.",
		})
	})
	cmd.Flags().StringVar(&params.To, "to", "", "only those to this `HANDLE`")
	enumFlag(cmd, &params.State, "state", "only in this state", client.RunStateProposed, client.RunStateRunning, client.RunStateCompleted,
		client.RunStateIncomplete, client.RunStateDeclined, client.RunStateCancelled, client.RunStateExpired)
	a.completeHandles(cmd, "to")
	sp = spanFlags(cmd, 50)
	return cmd
}

func (s *session) handovers(params client.ListHandoversParams, sp span) list[client.Handover] {
	return readList[client.Handover](sp, func(limit int, cursor string) (response, error) {
		params.Limit, params.Cursor = limit, cursor
		return s.api.ListHandoversWithResponse(s.ctx, &params)
	})
}

func (s *session) handoverCard(h client.Handover) terminal.Card {
	card := terminal.Card{Title: when(!h.FinishedAt.IsZero(), "Receipt: ") + "Handover " + h.ID + " to " + h.To}
	addRunState(&card, h.State, h.Progress)
	warnIfUnheardOf(&card, h.NewRecipient, h.To)
	asked, answered := "Offered", "Accepted"
	if h.Assigned {
		asked, answered = "Assigned", "Acknowledged"
	}
	card.Add(asked, clock(h.CreatedAt)+" by "+h.RequestedBy+": "+h.Reason)
	card.Add(answered, clock(h.AcceptedAt))
	card.Add("Finished", clock(h.FinishedAt))
	card.Add("PINs", when(h.NoRotate, "probed and kept: whoever knew them still does"))
	card.Add("Audit", entries(h.AuditEntries))
	addItems(&card, h.Items)
	switch {
	case h.State == client.RunStateProposed:
		card.Add("Next", s.advise("for "+h.To+" to run before "+soon(h.ExpiresAt), "handover", "accept", h.ID))
	case h.State == client.RunStateIncomplete:
		card.Add("Next", s.advise("once the causes are mended", "handover", "retry", h.ID))
	case h.State == client.RunStateCompleted && h.AcceptedAt.IsZero():
		card.Add("Next", s.advise("for "+h.To+" to acknowledge it", "handover", "accept", h.ID))
	}
	return card
}

func warnIfUnheardOf(card *terminal.Card, unheardOf bool, whom string) {
	card.AddText("Warning", terminal.Text{Value: when(unheardOf, "Pinward had never heard of "+whom+"; check its spelling"), Tone: terminal.Caution})
}
