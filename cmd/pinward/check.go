package main

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/pinward/pinward/cmd/internal/client"
	"github.com/pinward/pinward/cmd/internal/terminal"
)

func (a *app) numberCheck() *cobra.Command {
	var (
		params client.CheckNumberParams
		waba   string
	)
	cmd := a.clientCommand("check [REF]", "Find what keeps a number from going live, or from moving", func(s *session) error {
		switch {
		case (len(s.args) == 0) == (waba == ""):
			return usageErrorf("give either REF or --waba-id")
		case waba != "":
			return s.checkWABA(waba, params)
		}
		r := read[client.Check](s.api.CheckNumberWithResponse(s.ctx, s.args[0], &params))
		return attentionIf(r.value.Blocked, r.show(s, checkCard))
	})
	cmd.Long = cmd.Short + `.

It writes nothing to Meta, and exits with 3 when something blocks.`
	cmd.Example = `  pinward number check +16502530000
  pinward number check --waba-id 102290129340398 --migration --from provider --destination main`
	f := cmd.Flags()
	f.StringVar(&waba, "waba-id", "", "check every enrolled number of the account with this `ID`")
	f.BoolVar(&params.Migration, "migration", false, "add what to clear before a cutover date is set")
	enumFlag(cmd, &params.From, "from", "where the number moves from; implies --migration",
		client.CheckNumberParamsFromBusinessApp, client.CheckNumberParamsFromProvider, client.CheckNumberParamsFromWABA)
	f.StringVar(&params.Destination, "destination", "", "the `NAME` of the connection that will manage it; implies --migration")
	completeFlag(cmd, "destination", a.completeWith(connectionNames))
	return cmd
}

func (s *session) checkWABA(id string, p client.CheckNumberParams) error {
	l := readList[client.Check](span{}, func(limit int, cursor string) (response, error) {
		return s.api.CheckWABAWithResponse(s.ctx, id, &client.CheckWABAParams{
			Migration: p.Migration, From: client.CheckWABAParamsFrom(p.From), Destination: p.Destination, Limit: limit, Cursor: cursor,
		})
	})
	blocked := slices.DeleteFunc(slices.Clone(l.values), func(c client.Check) bool { return !c.Blocked })
	if l.err != nil || s.json {
		return attentionIf(len(blocked) > 0, l.show(s, table[client.Check]{}))
	}
	for _, c := range l.values {
		if err := s.term.Card(checkCard(c)); err != nil {
			return err
		}
		if err := s.term.Line(""); err != nil {
			return err
		}
	}
	return attentionIf(len(blocked) > 0, s.term.Line(count(int64(len(l.values)), "number", "numbers")+" checked, "+count(int64(len(blocked)), "is blocked", "are blocked")))
}

var stageWording = map[client.Stage]string{
	client.StageAccount:      "the account",
	client.StageAdd:          "adding the number",
	client.StageOwnership:    "proving ownership",
	client.StageDisplayName:  "the display name",
	client.StageRegistration: "PIN and registration",
	client.StageMigration:    "moving the number",
}

var severityTone = map[client.CheckFindingSeverity]terminal.Tone{
	client.CheckFindingSeverityBlocks: terminal.Bad,
	client.CheckFindingSeverityWarns:  terminal.Caution,
	client.CheckFindingSeverityClear:  terminal.Good,
}

func checkCard(c client.Check) terminal.Card {
	card := terminal.Card{Title: numberTitle(c.Number)}
	if c.Blocked {
		card.AddText("Stage", terminal.Text{Value: "blocked" + prefixed(" at ", stageWording[c.Stage]), Tone: terminal.Bad})
	} else {
		card.AddText("Stage", terminal.Text{Value: "nothing blocks", Tone: terminal.Good})
	}
	card.Add("Gates", join(", ", "registration: "+string(c.Gates.Registration), "display name: "+string(c.Gates.DisplayName), "billing: "+string(c.Gates.Billing)))
	addStanding(&card, c.Number)
	addBudget(&card, c.Number)
	for _, f := range c.Findings {
		card.AddText(capital(string(f.Severity)), terminal.Text{Value: aside(f.Detail, f.Code), Tone: severityTone[f.Severity]})
		card.Add("  Next", f.Remedy)
	}
	return card
}

func capital(word string) string {
	first := min(1, len(word))
	return strings.ToUpper(word[:first]) + word[first:]
}

func (a *app) numberSending() *cobra.Command {
	cmd := a.clientCommand("sending REF", "Say whether a number may send", func(s *session) error {
		r := read[client.Sending](s.api.GetSendingWithResponse(s.ctx, s.args[0]))
		return attentionIf(!r.value.MaySend, r.show(s, s.sendingCard))
	})
	cmd.Long = cmd.Short + `.

It answers from what Pinward last heard, without asking Meta, and exits with 3
when the number may not send.`
	return cmd
}

func (s *session) sendingCard(answer client.Sending) terminal.Card {
	n, _ := s.describe(answer.Number)
	card := terminal.Card{Title: numberTitle(n)}
	text := terminal.Text{Value: "yes", Tone: terminal.Good}
	if !answer.MaySend {
		text = terminal.Text{Value: join(": ", "no", answer.Reason), Tone: terminal.Bad}
	}
	card.AddText("May send", text)
	card.AddText("Messages", servingText(answer.Serving))
	card.Add("As of", clock(answer.CheckedAt))
	return card
}
