package main

import (
	"cmp"

	"github.com/spf13/cobra"

	"github.com/pinward/pinward/cmd/internal/client"
	"github.com/pinward/pinward/cmd/internal/terminal"
)

func (a *app) operationCommand() *cobra.Command {
	return group("operation", "Follow and cancel work at Meta", a.operationShow(), a.operationList(), a.operationCancel())
}

func (a *app) operationShow() *cobra.Command {
	var (
		wait bool
		w    waiter
	)
	cmd := a.clientCommand("show OPERATION", "Show an operation", func(s *session) error {
		r := s.operation(s.args[0])
		if wait && r.err == nil {
			return w.begin(s).finish(r)
		}
		return r.show(s, s.operationCard)
	})
	cmd.Flags().BoolVar(&wait, "wait", false, "wait for it, and exit as the command that started it would")
	w.flags(cmd)
	return cmd
}

func (a *app) operationList() *cobra.Command {
	var (
		params client.ListOperationsParams
		sp     *span
	)
	cmd := a.clientCommand("list", "List operations, newest first", func(s *session) error {
		name := s.numberNames()
		return s.operations(params, *sp).show(s, table[client.Operation]{
			headings: []string{"ID", "STARTED", "NUMBER", "KIND", "STATE", "VERDICT", "BY"},
			row: func(op client.Operation) []terminal.Text {
				return terminal.Row(op.ID, clock(op.CreatedAt), name(op.Number), kindOf(op), string(op.State), string(op.Verdict), op.RequestedBy)
			},
			none: "No operations found.",
		})
	})
	cmd.Flags().StringVar(&params.Number, "number", "", "only this number's, as a `REF`")
	completeFlag(cmd, "number", a.completeWith(numberRefs))
	enumFlag(cmd, &params.State, "state", "only in this state", client.OperationStateRunning, client.OperationStateWaiting,
		client.OperationStateSucceeded, client.OperationStateFailed, client.OperationStateCancelled)
	sp = spanFlags(cmd, 50)
	return cmd
}

func (a *app) operationCancel() *cobra.Command {
	return noteCommand(a, "cancel OPERATION", "Cancel an operation between attempts", (*session).operationCard, func(s *session, body client.NoteRequest) (response, error) {
		return s.api.CancelOperationWithResponse(s.ctx, s.args[0], body)
	})
}

func (s *session) operation(id string) reply[client.Operation] {
	return read[client.Operation](s.api.GetOperationWithResponse(s.ctx, id, nil))
}

func (s *session) operations(params client.ListOperationsParams, sp span) list[client.Operation] {
	return readList[client.Operation](sp, func(limit int, cursor string) (response, error) {
		params.Limit, params.Cursor = limit, cursor
		return s.api.ListOperationsWithResponse(s.ctx, &params)
	})
}

func kindOf(op client.Operation) string { return aside(string(op.Kind), string(op.Method)) }

func isOpen(op client.Operation) bool {
	return op.State == client.OperationStateRunning || op.State == client.OperationStateWaiting
}

// isRegistration reports whether op is about the number's registration, so
// that the PIN's state is no measure of its success.
func isRegistration(op client.Operation) bool {
	return op.Kind == client.OperationKindRegister || op.Kind == client.OperationKindDeregister
}

// waitingFor says what holds an operation up, and until when.
func waitingFor(op client.Operation) string {
	return join(": ", prefixed("until ", clock(op.DueAt)), cmp.Or(op.Detail, prefixed("for ", string(op.WaitingFor))))
}

// operationCard is an operation's record, beside its number as it is today.
func (s *session) operationCard(op client.Operation) terminal.Card {
	return s.cardOf(op, func(card *terminal.Card) {
		card.Add("Operation", op.ID+"  "+kindOf(op))
		card.Add("State", join(", ", string(op.State), prefixed("verdict ", string(op.Verdict)),
			count(int64(op.Attempts), "write", "writes")+" sent to Meta"))
		card.Add("Started", clock(op.CreatedAt)+" by "+op.RequestedBy+": "+op.Reason)
		card.Add("Finished", clock(op.FinishedAt))
	})
}

// outcomeCard is what the person who has just started an operation needs.
func (s *session) outcomeCard(op client.Operation) terminal.Card {
	return s.cardOf(op, func(*terminal.Card) {})
}

func (s *session) cardOf(op client.Operation, record func(*terminal.Card)) terminal.Card {
	n, found := s.describe(op.Number)
	card := terminal.Card{Title: numberTitle(n)}
	record(&card)
	addProgress(&card, op, n)
	if found {
		addStanding(&card, n)
	}
	if isRegistration(op) {
		addBudget(&card, n)
	}
	card.Add("Test", op.TestMessage)
	card.AddText("Probe", terminal.Text{Value: prefixed("skipped: ", op.Skipped), Tone: terminal.Caution})
	card.Add("Reply", prefixed("Meta also said ", op.MetaReply))
	problem := op.Problem
	switch {
	case needsCode(op):
		s.addCodeSteps(&card, n)
		return card
	case op.State == client.OperationStateWaiting && op.WaitingFor == client.OperationWaitingForPerson:
		// The problem's own remedy says who must do what.
	case isOpen(op):
		problem.Remedy = s.advise("the server goes on with it meanwhile", "operation", "show", op.ID, "--wait")
	case found && (problem.Remedy == "" || op.Verdict == client.VerdictMismatch && n.Serving == client.ServingFlowing):
		problem.Remedy = s.nextAfter(op, n)
	}
	addProblem(&card, problem)
	return card
}

// addProgress adds what became of op, unless the number's standing says it.
func addProgress(card *terminal.Card, op client.Operation, n client.Number) {
	detail := cmp.Or(op.Problem.Detail, op.Detail)
	switch {
	case op.State == client.OperationStateRunning:
		card.Add("Running", cmp.Or(detail, string(op.Kind)))
	case op.State == client.OperationStateWaiting:
		card.AddText("Waiting", terminal.Text{Value: waitingFor(op), Tone: terminal.Caution})
	case op.State != client.OperationStateSucceeded:
		card.AddText("Result", terminal.Text{Value: join(": ", string(op.State), detail), Tone: terminal.Bad})
	case isRegistration(op):
		card.AddText("Result", terminal.Text{Value: op.Detail, Tone: terminal.Good})
	case string(op.Verdict) != string(n.PINState):
		card.Add("Result", join(": ", string(op.Verdict), detail))
	case detail != n.PINEvidence:
		card.Add("Result", detail)
	}
}
