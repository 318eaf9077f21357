package plan

import (
	"slices"
	"time"

	"github.com/pinward/pinward/custody/internal/graph"
)

// WhyNoProbe returns why the current PIN must not be tried on /register just
// to test it, or "" when that is safe.
func WhyNoProbe(s *Standing, b *Budget, seen graph.Number, now time.Time) string {
	switch {
	case s.State == Uncertain:
		return "a write may or may not have landed, so the PIN would be a guess"
	case s.State == Mismatch:
		return "the stored PIN is known to be wrong, and is not sent again"
	case s.Current == "":
		return "Pinward holds no PIN to try"
	case seen.OnBusinessApp:
		return "the number is on the WhatsApp Business app, where Meta refuses /register"
	case !seen.Registered():
		return "the number is not plainly registered, and a probe would register it"
	case s.Lapse.Stands():
		return "the number was last known to be unregistered, or may be, whatever it reads, and a probe would register it"
	case seen.PINEnabled == nil:
		return "Meta does not say whether the number has a PIN, and without one a probe would set it"
	case !*seen.PINEnabled:
		return "Meta reports no PIN, so there is none to test"
	case seen.NameChangeWaiting():
		return "a change of display name is waiting, and a probe could apply it"
	case seen.Locked():
		return "Meta has blocked the account, so a refusal would say nothing about the PIN"
	case s.Bars(s.Current, now):
		return "a request with another PIN may still land until " + Clock(s.SettleUntil)
	}
	return b.whyNoProbe(now)
}

// Blame is what a refused /register says about the PIN that it carried.
type Blame int

// The kinds of blame.
const (
	NotThePIN Blame = iota
	MaybeThePIN
	ThePIN
)

// BlameFor reads a refusal of /register. Error 131031 stands for a policy lock
// as well as for a wrong PIN; only the account's health, read afterwards,
// tells them apart.
func BlameFor(kind graph.Kind, after graph.Number) Blame {
	switch kind {
	case graph.WrongPIN:
		return ThePIN
	case graph.TooManyGuesses:
		return MaybeThePIN
	case graph.LockedOrWrongPIN:
		switch {
		case after.Locked():
			return NotThePIN
		case after.Health == nil, !slices.Contains([]string{"AVAILABLE", "LIMITED", "BLOCKED"}, after.Health.CanSend):
			return MaybeThePIN
		}
		return ThePIN
	}
	return NotThePIN
}

// Serving says whether a number's messages flow. It is independent of the PIN.
type Serving string

// The answers.
const (
	Flowing        Serving = "flowing"
	Limited        Serving = "limited"
	Blocked        Serving = "blocked"
	Unregistered   Serving = "unregistered"
	ServingUnknown Serving = "unknown"
)

// ServingOf reads what Meta says of a number.
func ServingOf(seen graph.Number) Serving {
	canSend := ""
	if seen.Health != nil {
		canSend = seen.Health.CanSend
	}
	switch {
	case seen.Locked(), seen.Status == "BANNED":
		return Blocked
	case seen.Unregistered():
		return Unregistered
	case canSend == "BLOCKED":
		return Blocked
	case canSend == "LIMITED", seen.Status == "FLAGGED", seen.Status == "RESTRICTED", seen.Status == "RATE_LIMITED":
		return Limited
	case seen.Status == "CONNECTED":
		return Flowing
	}
	return ServingUnknown
}
