package main

import (
	"github.com/spf13/cobra"

	"github.com/pinward/pinward/cmd/internal/client"
)

func (a *app) numberRelease() *cobra.Command {
	var body client.ReleaseRequest
	cmd := a.clientCommand("release REF", "Record that a number has left for another provider", func(s *session) error {
		return read[client.Number](s.api.ReleaseNumberWithResponse(s.ctx, s.args[0], body)).show(s, s.numberCard)
	})
	cmd.Long = cmd.Short + `.

Pinward never calls Meta for it again. Its history and PINs stay, and the PIN
can be revealed one last time.`
	requiredFlag(cmd, &body.To, "to", "the `PROVIDER` that takes the number")
	noteFlag(cmd, &body.Reason)
	return cmd
}

func (a *app) numberReclaim() *cobra.Command {
	return reasonCommand(a, "reclaim REF", "Take a released number back", (*session).numberCard, func(s *session, body client.ReasonRequest) (response, error) {
		return s.api.ReclaimNumberWithResponse(s.ctx, s.args[0], body)
	})
}
