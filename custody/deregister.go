package custody

import (
	"context"
	"time"

	"github.com/pinward/pinward/custody/internal/graph"
	"github.com/pinward/pinward/custody/internal/plan"
	"github.com/pinward/pinward/policies"
)

// DeregisterRequest asks to deregister a number, which stops its messages.
type DeregisterRequest struct {
	Reason  string `json:"reason"`
	Confirm bool   `json:"confirm"`
}

// Deregister begins to deregister a number. Pinward never does so on its own.
func (s *Service) Deregister(ctx context.Context, c Caller, ref string, r DeregisterRequest) (Operation, error) {
	return enter(ctx, s, call{Caller: c, right: policies.Deregister, about: byRef(ref), reason: r.Reason}, func(g *gate) (Operation, error) {
		if !r.Confirm {
			return Operation{}, invalid("confirm", "must be true: the number stops sending and receiving at once")
		}
		op := &operation{Operation: Operation{Kind: kindDeregister}}
		return start(g, r, op, func(tx *txn) error { return tx.number.checkWayBack(tx.number.Serving, tx.now) })
	})
}

// checkWayBack refuses to deregister a number that might stay that way. Its
// PIN survives, and can no longer be replaced by API.
func (n *number) checkWayBack(serving Serving, now time.Time) error {
	switch st := n.Standing; {
	case serving == plan.Unregistered && st.State == plan.Unverified:
		// After 133000 there is no registration to lose, and no way to test the PIN.
	case serving == plan.Unregistered && !st.State.Trusted():
		return conflict(codePINUntrusted, "The PIN is "+string(st.State)+", so the number could not be registered afterwards.", plan.ManagerSteps)
	case !st.State.Trusted():
		return conflict(codePINUntrusted, "The PIN is "+string(st.State)+", and a deregistered number cannot come back without it.",
			"Run `pinward rotate REF` first.")
	}
	if st := n.Standing; st.Bars(st.Current, now) {
		return conflict(codeSettling, "A request with another PIN may still land until "+plan.Clock(st.SettleUntil)+".", "Try again after that time.")
	}
	return n.checkBudget(2, false, now)
}

func (w *worker) deregister(seen graph.Number) error {
	return w.send(func(st *step) error {
		if err := st.observe(st.n, seen); err != nil {
			return err
		}
		if seen.OnBusinessApp {
			return st.fail(metaWouldRefuse(graph.BusinessApp, ""))
		}
		// By this read alone: the number may have been registered since a lapse.
		if err := st.n.checkWayBack(plan.ServingOf(seen), st.now); err != nil {
			return st.fail(problemOf(err))
		}
		st.op.Version = st.n.Standing.Current // the way back
		return st.spend(plan.Spend{}, phaseDeregister, "deregister")
	}, func(ctx context.Context) error {
		return w.meta.Deregister(ctx, w.n.PhoneNumberID)
	})
}

func (st *step) deregisterAnswered(outcome error) error {
	switch graph.OutcomeOf(outcome) {
	case graph.Acknowledged:
		st.n.lapse(true)
		return st.succeed("Deregistered. The number keeps its PIN, and its status may go on reading CONNECTED")
	case graph.Unknown:
		st.n.lapse(false)
		return st.fail(outcomeUnknown(outcome, "Meta may or may not have deregistered the number, and is not asked again.", "Run `pinward number check REF`."))
	}
	st.hold(graph.AsError(outcome))
	return st.fail(problemOf(outcome))
}
