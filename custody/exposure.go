package custody

import (
	"cmp"
	"slices"
	"strings"

	"github.com/pinward/pinward/custody/internal/plan"
)

// pinUnknown reports whether Meta has a PIN that Pinward does not hold, so that
// it has no record of who knows it.
func (n *number) pinUnknown() bool {
	st := n.Standing
	return st.State == plan.Mismatch || st.Current == "" && st.State != plan.NoPIN
}

// exposed reports whether the person that c is to shed knows a PIN that Meta
// holds, may hold, or may yet be sent. An owner is taken to know one that has
// been where Pinward cannot see who read it.
func (v *view) exposed(c *chore, n *number) (bool, error) {
	if c.Shed == "" || n.released() {
		return false, nil
	}
	known, err := v.knowledgeOf(n.ID)
	held := n.Standing.Held()
	who, knownOutside := known.of(held...)
	shared := n.Rules.PINSharedWith != "" && slices.Contains(held, c.VersionBefore)
	return slices.Contains(who, c.Shed) || c.From == c.Shed && (knownOutside || shared || n.pinUnknown()), err
}

// manualWork turns an obstacle to rotating an exposed PIN into a person's task.
func (c *chore) manualWork(obstacle error) error {
	if !is(obstacle, codeNoConnection) {
		return obstacle
	}
	return conflict(codeStillKnown, c.Shed+" knows or may know the PIN, and without a connection Pinward cannot change it.",
		"Have the provider change it, then run `pinward pin record REF --clear-candidates`. If the new PIN was recorded without that flag, record it again.")
}

// stateExposure says who still knows a PIN that was not rotated.
func (e *errand) stateExposure() error {
	known, err := e.knowledgeOf(e.n.ID)
	who, knownOutside := known.of(e.n.Standing.Held()...)
	if knownOutside || e.n.Rules.PINSharedWith != "" {
		who = append(who, cmp.Or(e.n.Rules.PINSharedWith, "whoever has it outside Pinward"))
	}
	exposure := "Not rotated, so it is still known to " + cmp.Or(strings.Join(who, ", "), "nobody") + "."
	if e.n.pinUnknown() {
		exposure = "Not rotated. Pinward does not hold the PIN that Meta has, and cannot tell who knows it."
	}
	e.Note = strings.TrimSpace(exposure + " " + e.Note)
	return err
}

// stateAccess says so if the former owner has a right to reveal that did not
// come from owning the number.
func (e *errand) stateAccess() error {
	if e.From == "" || e.From == e.n.Owner {
		return nil
	}
	former, err := e.findPerson(e.From)
	if former != nil && e.mayReveal(former, e.n) {
		e.Note = strings.TrimSpace(e.From + " can still reveal the PIN, through their role or team; to end that, change the number's team or revoke their access in a review. " + e.Note)
	}
	return err
}
