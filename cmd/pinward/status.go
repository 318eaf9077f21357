package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/pinward/pinward/cmd/internal/client"
	"github.com/pinward/pinward/cmd/internal/terminal"
)

func (a *app) statusCommand() *cobra.Command {
	cmd := a.clientCommand("status", "Show the fleet at a glance", func(s *session) error {
		r := read[client.Status](s.api.GetStatusWithResponse(s.ctx))
		return attentionIf(len(r.value.Attention) > 0, r.show(s, statusCard))
	})
	cmd.Long = cmd.Short + `.

It exits with 3 when something needs attention. It goes by what Pinward last
heard, and does not call Meta.`
	return cmd
}

func statusCard(status client.Status) terminal.Card {
	card := terminal.Card{Title: count(int64(status.Numbers), "number", "numbers") + " in custody"}
	label := "PINs"
	for _, c := range status.PINStates {
		if c.Count > 0 {
			text := pinText(c.PINState, "")
			text.Value = some(c.Count, text.Value)
			card.AddText(label, text)
			label = ""
		}
	}
	for _, c := range status.Attention {
		card.AddText("Attention", terminal.Text{Value: fmt.Sprintf("%s: %d", c.Detail, c.Count), Tone: terminal.Bad})
		card.Add("  Next", c.Remedy)
	}
	card.AddText("Attention", terminal.Text{Value: when(len(status.Attention) == 0, "nothing needs it"), Tone: terminal.Good})
	return card
}
