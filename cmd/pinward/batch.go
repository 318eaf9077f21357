package main

import (
	"cmp"
	"slices"

	"github.com/spf13/cobra"

	"github.com/pinward/pinward/cmd/internal/client"
	"github.com/pinward/pinward/cmd/internal/terminal"
)

const dryRunUsage = "show what would be done, and change nothing"

var batches = longWork[client.Batch]{
	get: func(s *session, b client.Batch, prefer string, summary bool) (response, error) {
		return s.api.GetBatchWithResponse(s.ctx, b.ID, &client.GetBatchParams{Prefer: prefer, Summary: summary})
	},
	progress: func(b client.Batch) (client.Progress, bool) { return b.Progress, b.State == client.RunStateRunning },
	resume:   func(b client.Batch) []string { return []string{"batch", "show", b.ID, "--wait"} },
	card:     (*session).batchCard,
	exit: func(b client.Batch) exitCode {
		return exitForRun(b.State, slices.ContainsFunc(b.Items, func(item client.Item) bool {
			probeSkipped := item.Verdict == client.VerdictUnverified && item.Note != ""
			return probeSkipped || hasBadVerdict(item)
		}))
	},
}

func (a *app) batchCommand() *cobra.Command {
	return group("batch", "Follow and retry a rotate or verify of many numbers",
		batches.showCommand(a, "show BATCH", "Show a batch", func(id string) client.Batch { return client.Batch{ID: id} }),
		batches.stepCommand(a, "retry BATCH", "Try the numbers that failed again", func(s *session, body client.NoteRequest) (response, error) {
			return s.api.RetryBatchWithResponse(s.ctx, s.args[0], nil, body)
		}),
	)
}

// bulkFlags lets a command select many numbers.
func (a *app) bulkFlags(cmd *cobra.Command, body *client.BatchRequest) {
	a.filterFlags(cmd, &body.Filter)
	cmd.Flags().BoolVar(&body.All, "all", false, "every number that you may see")
	cmd.Flags().BoolVar(&body.DryRun, "dry-run", false, dryRunUsage)
}

// filterFlags adds the flags that select numbers. An empty value is refused:
// it is a script's unset variable, and would widen the selection.
func (a *app) filterFlags(cmd *cobra.Command, filter *client.NumberFilter) {
	f := cmd.Flags()
	f.Var(filledValue{&filter.Owner}, "owner", "only this person's")
	f.Var(filledValue{&filter.Team}, "team", "only this team's")
	f.Var(filledValue{&filter.WABAID}, "waba-id", "only this account's")
	f.Var(filledValue{&filter.Connection}, "connection", "only this connection's")
	f.Var(filledValue{&filter.KnownBy}, "known-by", "only those whose PIN this person knows")
	f.BoolVar(&filter.NotSending, "not-sending", false, "only those that are unregistered or blocked")
	enumFlag(cmd, &filter.PINState, "pin-state", "only in this state",
		client.PINStateMissing, client.PINStateUnverified, client.PINStateAccepted, client.PINStateConfirmed,
		client.PINStateUncertain, client.PINStateMismatch, client.PINStateNoPIN)
	completeFlag(cmd, "connection", a.completeWith(connectionNames))
	a.completeHandles(cmd, "owner", "known-by")
}

// isBulk reports whether a command line asks for more than one operation on
// one number.
func isBulk(refs []string, body *client.BatchRequest) bool {
	return body != nil && (len(refs) != 1 || body.All || body.DryRun || body.Filter != client.NumberFilter{})
}

func (w *waiter) startBatch(body client.BatchRequest, reason string) error {
	switch filtered := (body.Filter != client.NumberFilter{}); {
	case len(w.args) == 0 && !filtered && !body.All:
		return usageErrorf("REF is missing; for many numbers give several, a filter such as --owner, or --all")
	case len(w.args) > 0 && (filtered || body.All), filtered && body.All:
		return usageErrorf("give only one of REFs, filters and --all")
	}
	body.Numbers, body.Reason = w.args, cmp.Or(reason, when(body.DryRun, "dry run"))
	if err := w.askReason(&body.Reason); err != nil {
		return err
	}
	return batches.start(w.begin(w.session), func(key string) (response, error) {
		return w.api.StartBatchWithResponse(w.ctx, &client.StartBatchParams{IdempotencyKey: key}, body)
	})
}

func (s *session) batchCard(b client.Batch) terminal.Card {
	card := terminal.Card{Title: join(" ", "Batch", b.ID) + ": " + aside(string(b.Kind), string(b.Method))}
	addRunState(&card, b.State, b.Progress)
	card.Add("Started", when(b.ID != "", clock(b.CreatedAt)+" by "+b.RequestedBy+": "+b.Reason))
	card.Add("Finished", clock(b.FinishedAt))
	card.Add("Audit", entries(b.AuditEntries))
	addItems(&card, b.Items)
	if slices.ContainsFunc(b.Items, func(item client.Item) bool { return item.Verdict == client.VerdictMismatch }) {
		card.Add("Next", s.advise("replaces the wrong PINs, where the number is registered", "rotate", "--pin-state", "mismatch"))
	} else if b.State == client.RunStateIncomplete {
		card.Add("Next", s.advise("once the causes are mended", "batch", "retry", b.ID))
	}
	return card
}
