package main

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/pinward/pinward/cmd/internal/client"
)

func (a *app) registerCommand() *cobra.Command {
	var (
		body      client.RegisterRequest
		withToken bool
	)
	cmd := a.startCommand("register REF", "Register a number with its stored PIN, which nobody sees", starter{
		prepare: func(s *session) error { return s.askMetaToken(withToken) },
		start: func(s *session, key, reason string) (response, error) {
			body.Reason, body.AccessToken = reason, s.metaToken
			return s.api.RegisterNumberWithResponse(s.ctx, s.args[0], &client.RegisterNumberParams{IdempotencyKey: key}, body)
		},
	})
	cmd.Long = cmd.Short + `.

This mends errors 131045 and 133010, even on a number that still reads CONNECTED.
With two-step verification off, it makes and stores a new PIN.

If Meta wants ownership proved, it offers an SMS or a call and asks for the code.
Without a terminal it prints the commands to run next, and exits with 8.`
	cmd.Example = `  pinward register +16502530000 --reason "131045 in production" --test-to +12025550100`
	f := cmd.Flags()
	f.StringVar(&body.Version, "version", "", "the `VERSION` from \"pin versions\" to try, when the PIN is in doubt")
	f.BoolVar(&body.Force, "force", false, "pass Pinward's own margins, though never a hold or Meta's limit; the owner's right")
	f.StringVar(&body.TestTo, "test-to", "", "a `PHONE` to send a test message to afterwards")
	metaTokenFlag(cmd, &withToken)
	return cmd
}

func (a *app) deregisterCommand() *cobra.Command {
	var yes bool
	cmd := a.startCommand("deregister REF", "Deregister a number, which stops its messages", starter{
		prepare: func(s *session) error {
			if yes {
				return nil
			}
			return s.confirmDeregister()
		},
		start: func(s *session, key, reason string) (response, error) {
			return s.api.DeregisterNumberWithResponse(s.ctx, s.args[0], &client.DeregisterNumberParams{IdempotencyKey: key},
				client.DeregisterRequest{Reason: reason, Confirm: true})
		},
	})
	cmd.Long = cmd.Short + `.

It is for error 133000 and for moves. It is refused unless Pinward holds a PIN
that it has reason to trust, and enough budget to register the number again.`
	cmd.Flags().BoolVar(&yes, "yes", false, "do not ask for confirmation; needed without a terminal")
	return cmd
}

func (s *session) confirmDeregister() error {
	if !s.term.Interactive() {
		return usageErrorf("--yes is required without a terminal: the number stops sending and receiving at once")
	}
	r := read[client.Number](s.api.GetNumberWithResponse(s.ctx, s.args[0]))
	if r.err != nil {
		return r.err
	}
	s.term.Note(aside(numberName(r.value), r.value.VerifiedName) + " will stop sending and receiving at once.")
	answer, err := s.term.Ask(s.ctx, "Type yes to deregister it")
	if err == nil && !strings.EqualFold(answer, "yes") {
		return fail(exitFailed, "not confirmed, so nothing was done", "")
	}
	return err
}

func metaTokenFlag(cmd *cobra.Command, withToken *bool) {
	cmd.Flags().BoolVar(withToken, "with-token", false, "use a Meta token from a hidden prompt or standard input; it is never stored")
}

func (s *session) askMetaToken(wanted bool) error {
	if !wanted {
		return nil
	}
	return s.askSecret("Access token", &s.metaToken)
}
