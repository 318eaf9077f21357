package main

import (
	"github.com/google/uuid"
	"github.com/spf13/cobra"

	"github.com/pinward/pinward/cmd/internal/client"
	"github.com/pinward/pinward/cmd/internal/terminal"
)

func (a *app) pinCommand() *cobra.Command {
	return group("pin", "Record a PIN and list its versions", a.pinRecord(), a.pinVersions())
}

func (a *app) pinRecord() *cobra.Command {
	var body client.RecordRequest
	cmd := a.clientCommand("record REF", "Record a PIN that was set elsewhere", func(s *session) error {
		if pinShaped.MatchString(s.args[0]) {
			return usageErrorf("REF looks like a PIN; %s", secretAdvice)
		}
		if err := s.askReason(&body.Reason); err != nil {
			return err
		}
		if err := s.askSecret("PIN", &body.PIN); err != nil {
			return err
		}
		params := client.RecordPINParams{IdempotencyKey: uuid.NewString()}
		return read[client.Number](s.api.RecordPINWithResponse(s.ctx, s.args[0], &params, body)).show(s, s.numberCard)
	})
	cmd.Long = cmd.Short + `.

The PIN is read from a hidden prompt or standard input. Nothing is sent to Meta,
and the PIN held before stays as a candidate.`
	reasonFlag(cmd, &body.Reason)
	cmd.Flags().BoolVar(&body.ClearCandidates, "clear-candidates", false, "state that Meta holds this PIN and no other; only without a connection")
	return cmd
}

func (a *app) pinVersions() *cobra.Command {
	var sp *span
	cmd := a.clientCommand("versions REF", "List a number's PINs, newest first, without their digits", func(s *session) error {
		return readList[client.Version](*sp, func(limit int, cursor string) (response, error) {
			return s.api.ListVersionsWithResponse(s.ctx, s.args[0], &client.ListVersionsParams{Limit: limit, Cursor: cursor})
		}).show(s, table[client.Version]{
			headings: []string{"VERSION", "ROLE", "CREATED", "SOURCE", "KNOWN BY"},
			row: func(v client.Version) []terminal.Text {
				return terminal.Row(v.Version, aside(string(v.Role), when(v.Refused, "refused by Meta")), clock(v.CreatedAt),
					string(v.Source)+" by "+v.CreatedBy, knownBy(v.KnownBy, v.KnownOutside))
			},
			none: "Pinward has never held a PIN for this number.",
		})
	})
	sp = spanFlags(cmd, 0)
	return cmd
}
