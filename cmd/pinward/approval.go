package main

import (
	"github.com/google/uuid"
	"github.com/spf13/cobra"

	"github.com/pinward/pinward/cmd/internal/client"
	"github.com/pinward/pinward/cmd/internal/terminal"
)

func (a *app) approvalCommand() *cobra.Command {
	card := (*session).approvalCard
	return group("approval", "Ask for and give a second person's approval of a reveal",
		reasonCommand(a, "request REF", "Ask for approval of one reveal", card, func(s *session, body client.ReasonRequest) (response, error) {
			return s.api.RequestApprovalWithResponse(s.ctx, s.args[0], &client.RequestApprovalParams{IdempotencyKey: uuid.NewString()}, body)
		}),
		noteCommand(a, "approve APPROVAL", "Allow one reveal within the next hour", card, func(s *session, body client.NoteRequest) (response, error) {
			return s.api.ApproveWithResponse(s.ctx, s.args[0], body)
		}),
		noteCommand(a, "deny APPROVAL", "Deny a request, or withdraw an unused approval", card, func(s *session, body client.NoteRequest) (response, error) {
			return s.api.DenyWithResponse(s.ctx, s.args[0], body)
		}),
		a.approvalList(),
	)
}

func (a *app) approvalList() *cobra.Command {
	var (
		params client.ListApprovalsParams
		sp     *span
	)
	cmd := a.clientCommand("list", "List the approvals that you asked for or may decide, newest first", func(s *session) error {
		name := s.numberNames()
		return readList[client.Approval](*sp, func(limit int, cursor string) (response, error) {
			params.Limit, params.Cursor = limit, cursor
			return s.api.ListApprovalsWithResponse(s.ctx, &params)
		}).show(s, table[client.Approval]{
			headings: []string{"ID", "ASKED", "NUMBER", "BY", "STATE", "DECIDED BY", "REASON"},
			row: func(ap client.Approval) []terminal.Text {
				return terminal.Row(ap.ID, clock(ap.CreatedAt), name(ap.Number), ap.RequestedBy, string(ap.State), ap.DecidedBy, ap.Reason)
			},
			none: "No approvals found.",
		})
	})
	enumFlag(cmd, &params.State, "state", "only in this state", client.ApprovalStatePending, client.ApprovalStateApproved,
		client.ApprovalStateDenied, client.ApprovalStateUsed, client.ApprovalStateExpired, client.ApprovalStateCancelled)
	sp = spanFlags(cmd, 50)
	return cmd
}

func (s *session) approvalCard(ap client.Approval) terminal.Card {
	n, _ := s.describe(ap.Number)
	card := terminal.Card{Title: numberTitle(n)}
	card.Add("Approval", ap.ID)
	card.Add("State", join(" by ", string(ap.State), ap.DecidedBy))
	card.Add("Asked", clock(ap.CreatedAt)+" by "+ap.RequestedBy+": "+ap.Reason)
	switch ap.State {
	case client.ApprovalStatePending:
		card.Add("Next", s.advise("for a second person to run before "+soon(ap.ExpiresAt), "approval", "approve", ap.ID))
	case client.ApprovalStateApproved:
		card.Add("Next", s.advise("for "+ap.RequestedBy+" to run once, before "+soon(ap.ExpiresAt), "reveal", s.refOf(n)))
	}
	return card
}
