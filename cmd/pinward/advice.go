package main

import (
	"cmp"
	"slices"

	"github.com/pinward/pinward/cmd/internal/client"
)

// advise spells the value of a Next row: a command, and what it is good for.
func (a *app) advise(why string, args ...string) string {
	return a.commandLine(args...) + when(why != "", "   ("+why+")")
}

// refOf names n in a suggested command. Someone who typed an id keeps it,
// since two numbers can share a phone number.
func (s *session) refOf(n client.Number) string {
	if i := slices.IndexFunc(s.args, func(arg string) bool { return arg == n.ID || arg == n.PhoneNumberID }); i >= 0 {
		return s.args[i]
	}
	return cmp.Or(e164(n.DisplayPhoneNumber), n.ID)
}

// nextStep is the command that would best improve a number's standing, if any would.
func (s *session) nextStep(n client.Number) string {
	ref := s.refOf(n)
	switch {
	case n.ReleasedTo != "":
		return when(!n.Disclosed && n.PINState != client.PINStateMissing, s.advise("one last time, for "+n.ReleasedTo, "reveal", ref))
	case n.OutstandingCode.Method != "":
		return s.advise("asks for the code", "code", "enter", ref)
	case n.OpenOperation != "":
		return s.advise("an operation is under way", "operation", "show", n.OpenOperation, "--wait")
	case n.Serving == client.ServingUnregistered && n.Connection != "":
		return s.wayBack(n)
	case n.Serving == client.ServingBlocked && n.Connection != "":
		return s.advise("says what stops its messages", "number", "check", ref)
	case n.PINState == client.PINStateConfirmed, n.PINState == client.PINStateAccepted:
		return ""
	case n.Connection == "" && n.PINState == client.PINStateUnverified:
		return ""
	case n.Connection == "":
		return s.advise("once the number's provider has given you its PIN", "pin", "record", ref)
	}
	switch n.PINState {
	case client.PINStateUnverified:
		return s.advise("tests the stored PIN against Meta", "verify", ref)
	case client.PINStateMismatch:
		return s.advise("works while the number is registered; the old PIN is not needed", "rotate", ref)
	case client.PINStateUncertain:
		return s.advise("a PIN that Meta acknowledges ends the doubt", "rotate", ref)
	case client.PINStateMissing:
		return s.advise(`sets a new PIN; "pin record" stores one that you know`, "rotate", ref)
	case client.PINStateNoPIN:
		return s.advise("turns two-step verification on, unless Meta has retired it for this number", "rotate", ref)
	}
	return ""
}

// wayBack is the next step for an unregistered number. It suggests no register
// that Pinward would refuse.
func (s *session) wayBack(n client.Number) string {
	ref := s.refOf(n)
	switch {
	case slices.ContainsFunc(n.Notices, func(notice client.Notice) bool { return notice.Kind == client.NoticeKindBusinessApp }):
		return s.advise("a number on the Business app cannot be registered", "number", "check", ref, "--migration")
	case n.PINState == client.PINStateMissing:
		return s.advise(`if anyone knows the PIN; if not, "number check" gives the steps in WhatsApp Manager`, "pin", "record", ref)
	case n.PINState == client.PINStateMismatch, n.PINState == client.PINStateUncertain:
		return s.advise("the PIN is in doubt, and Pinward does not guess", "number", "check", ref)
	case !n.Budget.HoldUntil.IsZero():
		return s.advise("once the hold ends, at "+soon(n.Budget.HoldUntil), "register", ref)
	case n.Budget.Left == 0:
		return s.advise("once a call comes free, at "+soon(n.Budget.NextRefill)+"; before then the owner can add --force", "register", ref)
	}
	return s.advise("brings the number back; nobody sees the PIN", "register", ref)
}

// nextAfter is nextStep, except that it does not suggest what op has just
// shown to be of no use.
func (s *session) nextAfter(op client.Operation, n client.Number) string {
	switch {
	case n.OpenOperation != "", n.Serving == client.ServingUnregistered:
	case op.Kind != client.OperationKindVerify && op.Verdict == client.VerdictNoPIN:
		return "look at two-step verification in WhatsApp Manager: Meta may have retired the PIN for this number"
	case op.Kind == client.OperationKindRotate && op.State == client.OperationStateSucceeded:
		return s.advise("only when someone needs the new PIN", "reveal", s.refOf(n))
	case op.Skipped != "" && n.PINState == client.PINStateUnverified:
		return s.advise("makes the stored PIN the true one, overwriting any other", "verify", s.refOf(n), "--method", "assert")
	}
	return s.nextStep(n)
}
