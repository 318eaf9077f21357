package main

import (
	"errors"
	"fmt"

	"github.com/google/uuid"
	"github.com/spf13/cobra"

	"github.com/pinward/pinward/cmd/internal/client"
	"github.com/pinward/pinward/cmd/internal/intake"
)

func (a *app) connectionImport() *cobra.Command {
	var dryRun bool
	cmd := a.clientCommand("import FILE", "Store the Meta tokens of a spreadsheet", func(s *session) error {
		file, err := readImportFile(s, intake.ReadConnections)
		if err != nil {
			return err
		}
		stored := s.connections(span{})
		if stored.err != nil {
			return stored.err
		}
		taken := map[string]bool{}
		for _, c := range stored.values {
			taken[c.Name] = true
		}
		report := newImportReport(file, dryRun)
		var stopped error
		for i, c := range file.Rows {
			row := rowReport{Line: c.Line, Name: c.Name}
			switch {
			case taken[c.Name]:
				row.Outcome, row.Detail = rowUnchanged, "the name exists, and keeps its token"
			case dryRun:
				row.Outcome = rowAdded
			case stopped != nil:
				row.Outcome = rowUnfinished
			default:
				s.term.Progress(i, len(file.Rows), fmt.Sprintf("%d of %d connections", i, len(file.Rows)))
				row.Outcome, row.Detail, stopped = s.importConnection(c)
			}
			report.add(row)
		}
		return report.finish(s, "CONNECTION", stopped, s.advise("shows the numbers that these tokens reach", "discover"))
	})
	cmd.Long = cmd.Short + `.

FILE is CSV, TSV or xlsx with the columns name and access_token, and optionally
app_secret and verify_token; - is standard input. A name that exists is left alone.`
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, dryRunUsage)
	return cmd
}

// importConnection adds one connection. Its error is one that the other rows
// would meet too.
func (s *session) importConnection(c intake.Connection) (_ rowOutcome, detail string, _ error) {
	r := read[client.Connection](s.api.AddConnectionWithResponse(s.ctx, &client.AddConnectionParams{IdempotencyKey: uuid.NewString()},
		client.ConnectionRequest{Name: c.Name, AccessToken: c.AccessToken, AppSecret: c.AppSecret, VerifyToken: c.VerifyToken}))
	switch {
	case r.err == nil:
		return rowAdded, "token " + tokenText(r.value).Value, nil
	case stopsEverything(r.err):
		return rowUnfinished, "", r.err
	}
	return rowRefused, r.err.Error(), nil
}

// stopsEverything tells an error about the caller or the server from one about
// a single connection.
func stopsEverything(err error) bool {
	f, ok := errors.AsType[*failure](err)
	return !ok || f.unanswered || f.exit == exitDenied && f.problem.Meta == client.MetaError{}
}
