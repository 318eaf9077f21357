package main

import (
	"strconv"

	"github.com/spf13/cobra"

	"github.com/pinward/pinward/cmd/internal/client"
	"github.com/pinward/pinward/cmd/internal/terminal"
)

func (a *app) auditCommand() *cobra.Command {
	return group("audit", "Read, export and verify the audit log",
		a.auditList(),
		a.auditExport(),
		a.clientCommand("key", "Print the public key that checks exports", func(s *session) error {
			return s.showKey(read[client.Key](s.api.GetAuditKeyWithResponse(s.ctx)))
		}),
		a.auditVerify(),
	)
}

func (a *app) auditExport() *cobra.Command {
	var (
		format = "pinward"
		after  int64
		cmd    *cobra.Command
	)
	cmd = a.clientCommand("export", "Write the log to standard output: under a signed checkpoint, or as OCSF", func(s *session) error {
		switch {
		case format == "ocsf":
			return s.exportOCSF(after)
		case cmd.Flags().Changed("after"):
			return usageErrorf("--after needs --format ocsf: a signed export is always the whole log")
		}
		return s.exportAudit()
	})
	enumFlag(cmd, &format, "format", "the form of the lines", "pinward", "ocsf")
	cmd.Flags().Int64Var(&after, "after", 0, "with ocsf, only the entries after this `SEQ`")
	return cmd
}

func (a *app) auditList() *cobra.Command {
	var sp *span
	params := client.ListAuditParams{Order: client.ListAuditParamsOrderDesc}
	cmd := a.clientCommand("list", "Show the latest entries, oldest first", func(s *session) error {
		name := s.numberNames()
		return readList[client.AuditEntry](*sp, func(limit int, cursor string) (response, error) {
			params.Limit, params.Cursor = limit, cursor
			return s.api.ListAuditWithResponse(s.ctx, &params)
		}).reversed().show(s, table[client.AuditEntry]{
			headings: []string{"SEQ", "TIME", "ACTOR", "ACTION", "ON", "OUTCOME", "REASON"},
			row:      func(e client.AuditEntry) []terminal.Text { return auditRow(e, name(e.Number)) },
			none:     "No entries found.",
		})
	})
	f := cmd.Flags()
	f.StringVar(&params.Number, "number", "", "only about this number, as a `REF`")
	f.StringVar(&params.Actor, "actor", "", "only by this handle")
	f.StringVar(&params.Action, "action", "", "only this action, such as pin.reveal")
	enumFlag(cmd, &params.Outcome, "outcome", "only this outcome",
		client.OutcomeSucceeded, client.OutcomeStarted, client.OutcomeDenied, client.OutcomeRefused, client.OutcomeFailed)
	timeFlag(cmd, &params.Since, "since", "only from")
	timeFlag(cmd, &params.Until, "until", "only up to")
	completeFlag(cmd, "number", a.completeWith(numberRefs))
	sp = spanFlags(cmd, 50)
	return cmd
}

func auditRow(e client.AuditEntry, number string) []terminal.Text {
	outcome := terminal.Text{Value: join(", ", aside(string(e.Outcome), e.Code), when(e.BreakGlass, "BREAK-GLASS"))}
	if e.BreakGlass || e.Outcome != client.OutcomeSucceeded && e.Outcome != client.OutcomeStarted {
		outcome.Tone = terminal.Bad
	}
	row := terminal.Row(strconv.FormatInt(e.Seq, 10), clock(e.Time), e.Actor+prefixed(" for ", e.OnBehalfOf), e.Action, join(", ", number, e.Target))
	return append(row, outcome, terminal.Text{Value: e.Reason})
}
