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
	case n.OpenOperation != "":
		return s.advise("an operation is under way", "operation", "show", n.OpenOperation, "--wait")
	case n.PINState == client.PINStateConfirmed, n.PINState == client.PINStateAccepted:
		return ""
	case n.Connection == "" && n.PINState == client.PINStateUnverified:
		return ""
	case n.Connection == "":
		return s.advise("once the number's provider has given you its PIN", "pin", "record", ref)
	case n.Serving == client.ServingUnregistered && n.Version == "":
		return s.advise("if anyone knows the PIN; Meta sets a new one only on a registered number", "pin", "record", ref)
	case n.Serving == client.ServingUnregistered:
		return s.advise("the PIN is needed to register the number again", "reveal", ref)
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

// nextAfter is nextStep, except that it does not suggest what op has just
// shown to be of no use.
func (s *session) nextAfter(op client.Operation, n client.Number) string {
	switch {
	case n.OpenOperation != "", n.Serving == client.ServingUnregistered:
	case op.Kind == client.OperationKindRotate && op.Verdict == client.VerdictNoPIN:
		return "look at two-step verification in WhatsApp Manager: Meta may have retired the PIN for this number"
	case op.Kind == client.OperationKindRotate && op.State == client.OperationStateSucceeded:
		return s.advise("only when someone needs the new PIN", "reveal", s.refOf(n))
	case op.Skipped != "" && n.PINState == client.PINStateUnverified:
		return s.advise("makes the stored PIN the true one, overwriting any other", "verify", s.refOf(n), "--method", "assert")
	}
	return s.nextStep(n)
}
