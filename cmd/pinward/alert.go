package main

import (
	"strconv"

	"github.com/spf13/cobra"

	"github.com/pinward/pinward/cmd/internal/client"
	"github.com/pinward/pinward/cmd/internal/terminal"
)

func (a *app) alertCommand() *cobra.Command {
	return group("alert", "List alerts, and print the key that signs them",
		a.alertList(),
		a.clientCommand("key", "Print the secret key with which a receiver checks an alert's signature", func(s *session) error {
			return s.showKey(read[client.Key](s.api.GetAlertKeyWithResponse(s.ctx)))
		}),
	)
}

func (a *app) alertList() *cobra.Command {
	var sp *span
	cmd := a.clientCommand("list", "List alerts, newest first", func(s *session) error {
		name := s.numberNames()
		return readList[client.Alert](*sp, func(limit int, cursor string) (response, error) {
			return s.api.ListAlertsWithResponse(s.ctx, &client.ListAlertsParams{Limit: limit, Cursor: cursor})
		}).show(s, table[client.Alert]{
			headings: []string{"TIME", "KIND", "NUMBER", "DELIVERY", "TRIES", "TEXT"},
			row: func(alert client.Alert) []terminal.Text {
				return terminal.Row(clock(alert.CreatedAt), alert.Kind, name(alert.Number), string(alert.State), strconv.Itoa(alert.Attempts), alert.Text)
			},
			none: "No alerts found.",
		})
	})
	sp = spanFlags(cmd, 50)
	return cmd
}
