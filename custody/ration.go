package custody

import (
	"context"
	"fmt"

	"github.com/pinward/pinward/custody/internal/graph"
	"github.com/pinward/pinward/custody/internal/plan"
)

// spend writes the ledger row that permits one call to /register or
// /deregister, and arms that call.
func (st *step) spend(row plan.Spend, p phase, what string) error {
	config := st.s.config
	row.Operation, row.Until = st.op.ID, st.now.Add(config.GraphTimeout+config.SettleTime+plan.Window)
	st.n.Ration.Spend(row, st.now)
	return st.arm(p, what)
}

// register sends pin to /register, if decide spends a call on it. No phase
// sends it again: a rescued operation has had its one call.
func (w *worker) register(pin PIN, decide func(*step) error) error {
	return w.send(decide, func(ctx context.Context) (err error) {
		w.reply, err = w.meta.Register(ctx, w.n.PhoneNumberID, pin)
		return err
	})
}

func (st *step) registerAnswered(outcome error) error {
	switch graph.OutcomeOf(outcome) {
	case graph.Acknowledged:
		st.n.Ration.Refund(st.op.ID)
		st.enter(phaseReadBack)
		return nil
	case graph.Unknown:
		return st.fail(outcomeUnknown(outcome,
			"Meta may or may not have taken the PIN, and it is not sent again.",
			"The call counts as a possible wrong guess for 72 hours. `pinward rotate REF` gives certainty without one."))
	}
	p, blame, err := st.registerRefused(graph.AsError(outcome))
	if err != nil {
		return err
	}
	if blame != plan.ThePIN {
		return st.fail(p)
	}
	st.op.Problem = p.about(st.n)
	return st.succeed(st.n.Standing.How)
}

// registerRefused takes in what a refusal says about the PIN and the budget.
func (st *step) registerRefused(refusal *graph.Error) (*Problem, plan.Blame, error) {
	n, p := st.n, metaProblem(refusal)
	st.hold(refusal)
	if st.after.ID != "" {
		n.see(st.after, st.now)
	}
	blame := plan.BlameFor(kindOf(refusal), st.after)
	if kindOf(refusal) == graph.LockedOrWrongPIN {
		p = p.meaning(blame)
	}
	switch blame {
	case plan.NotThePIN:
		n.Ration.Refund(st.op.ID)
	case plan.ThePIN:
		n.Standing.Reject(st.op.Version, fmt.Sprintf("Meta refused the stored PIN (%d)", refusal.Code), st.now)
		return p, blame, st.markRefused(st.op.Version, true)
	}
	return p, blame, nil
}

// hold stops calls to /register for as long as a refusal asks.
func (st *step) hold(refusal *graph.Error) {
	if d := refusal.Hold(); d > 0 {
		st.n.Ration.Hold(st.now.Add(d), fmt.Sprintf("Meta answered %d", refusal.Code))
	}
}

// meaning settles which of its two meanings error 131031 has.
func (p *Problem) meaning(blame plan.Blame) *Problem {
	switch blame {
	case plan.ThePIN:
		wrong, _ := graph.Explain(133005, 0)
		p.Code, p.Detail, p.Remedy = Code(wrong.Kind), "The account is not locked, so this error means the PIN. "+wrong.Meaning, wrong.Remedy
	case plan.NotThePIN:
		p.Code, p.Detail = codeAccountLocked, "Meta has locked the account over its policies; its health reads BLOCKED."
		p.Remedy = "An admin of the business portfolio must appeal in Business Support Home. Retrying does not help."
	case plan.MaybeThePIN:
		p.Detail = "Meta's error 131031 has two meanings, and the account's health, which tells them apart, is unreadable."
		p.Remedy = "Change nothing yet. Run `pinward explain 131031 REF` again in a few minutes."
	}
	return p
}
