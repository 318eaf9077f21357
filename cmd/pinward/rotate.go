package main

import (
	"github.com/spf13/cobra"

	"github.com/pinward/pinward/cmd/internal/client"
)

func (a *app) rotateCommand() *cobra.Command {
	bulk := client.BatchRequest{Kind: client.BatchRequestKindRotate}
	cmd := a.startCommand("rotate [REF...]", "Set a new random PIN at Meta", starter{bulk: &bulk, start: func(s *session, key, reason string) (response, error) {
		return s.api.RotatePINWithResponse(s.ctx, s.args[0], &client.RotatePINParams{IdempotencyKey: key}, client.ReasonRequest{Reason: reason})
	}})
	cmd.Long = cmd.Short + `.

The number must be registered; its old PIN is not needed. The new PIN is stored
before it is sent, and nobody sees it until it is revealed.`
	cmd.Example = `  pinward rotate +16502530000 --reason "seen in a ticket"
  pinward rotate --known-by ada@example.com --dry-run`
	return cmd
}
