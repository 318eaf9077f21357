package main

import (
	"github.com/spf13/cobra"

	"github.com/pinward/pinward/cmd/internal/client"
)

func (a *app) verifyCommand() *cobra.Command {
	bulk := client.BatchRequest{Kind: client.BatchRequestKindVerify, Method: client.MethodProbe}
	cmd := a.startCommand("verify [REF...]", "Gather evidence about the stored PIN", starter{bulk: &bulk, start: func(s *session, key, reason string) (response, error) {
		return s.api.VerifyPINWithResponse(s.ctx, s.args[0], &client.VerifyPINParams{IdempotencyKey: key}, client.VerifyRequest{Reason: reason, Method: bulk.Method})
	}})
	cmd.Long = cmd.Short + `.

  inspect  only reads, and does not test the digits
  probe    also registers once with the stored PIN, where that is safe
  assert   sets the stored PIN again, overwriting any other; needs the right to rotate`
	enumFlag(cmd, &bulk.Method, "method", "how", client.MethodInspect, client.MethodProbe, client.MethodAssert)
	cmd.Example = `  pinward verify +16502530000 --reason "first check"
  pinward verify --pin-state unverified --reason "after the import"`
	return cmd
}
