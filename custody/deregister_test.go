package custody

import (
	"testing"

	"github.com/pinward/pinward/custody/internal/plan"
	"github.com/pinward/pinward/custody/sandbox"
)

func (h *harness) tryDeregister(c Caller, n Number) (Operation, error) {
	return h.s.Deregister(h.ctx, c, n.ID, DeregisterRequest{Reason: "move", Confirm: true})
}

// trustedNumber has a confirmed PIN, and then undergoes edit at Meta.
func (h *harness) trustedNumber(edit func(*sandbox.Number)) Number {
	h.Helper()
	n := h.number()
	h.ended(h.rotate(n), opSucceeded, "confirmed")
	h.meta.Update(n.PhoneNumberID, edit)
	return n
}

func TestDeregisterNeedsAWayBack(t *testing.T) {
	onBoth(t, func(h *harness) {
		h.scenario("a right, a confirmation, a trusted PIN and two calls", func() {
			n := h.number()
			h.refused(codeForbidden, errOf(h.tryDeregister(asEngineer, n)))
			h.refused(codeInvalid, errOf(h.s.Deregister(h.ctx, asOwner, n.ID, DeregisterRequest{Reason: "move"})))
			h.refused(codePINUntrusted, errOf(h.tryDeregister(asOwner, n)))
			for range plan.OwnLimit - 1 {
				h.ended(h.registerPlainly(n), opSucceeded, "accepted")
			}
			h.refused(codeBudgetSpent, errOf(h.tryDeregister(asOwner, n)))
			equal(h, "calls", h.metaHolds(n).Deregisters, 0)
		})
		for code, edit := range map[string]func(*sandbox.Number){
			"pin_not_trusted":   withoutTwoStep,
			"meta_business_app": func(m *sandbox.Number) { m.BusinessApp = true },
		} {
			h.scenario("the read finds "+code, func() {
				n := h.trustedNumber(edit)
				h.ended(h.finish(must(h.tryDeregister(asOwner, n))(h)), opFailed, code)
				equal(h, "calls", h.metaHolds(n).Deregisters, 0)
			})
		}
	})
}

func TestDeregisterSendsOnce(t *testing.T) {
	onBoth(t, func(h *harness) {
		h.scenario("it mends 133000, which register leaves to a person", func() {
			n := h.trustedNumber(func(m *sandbox.Number) { m.Unregistered, m.DeregisterFailed = true, true })
			op := h.registerPlainly(n)
			h.ended(op, opFailed, "meta_deregister_first")
			h.says(op.Problem.Remedy, "pinward deregister "+n.PhoneNumberID)
			equal(h, "calls", h.metaHolds(n).Deregisters, 0)
			h.ended(h.finish(must(h.tryDeregister(asOwner, n))(h)), opSucceeded, "confirmed")
			equal(h, "serving", h.show(n).Serving, plan.Unregistered)
			h.ended(h.registerPlainly(n), opSucceeded, "confirmed")
			h.spent(n, 3, 0)
		})
		h.scenario("133000 is no dead end for a PIN that cannot be tested", func() {
			n := h.number(func(m *sandbox.Number) { m.Unregistered, m.DeregisterFailed = true, true })
			h.ended(h.registerPlainly(n), opFailed, "meta_deregister_first")
			h.ended(h.finish(must(h.tryDeregister(asOwner, n))(h)), opSucceeded, "unverified")
			h.ended(h.registerPlainly(n), opSucceeded, "accepted")
		})
		h.scenario("killed in the call", func() {
			n := h.trustedNumber(func(*sandbox.Number) {})
			op := must(h.tryDeregister(asOwner, n))(h)
			h.ended(h.killAndResume(n, op, killInCall(0, sandbox.Deregister)), opFailed, "outcome_unknown")
			equal(h, "calls", h.metaHolds(n).Deregisters, 1)
			equal(h, "serving", h.show(n).Serving, plan.ServingUnknown)
			h.spent(n, 1, 0)
		})
	})
}
