package main

import (
	"cmp"
	"net/url"
	"strings"

	"github.com/spf13/cobra"

	"github.com/pinward/pinward/cmd/internal/terminal"
	"github.com/pinward/pinward/custody"
)

const restoreWarning = "open operations fail, and every PIN counts as known to all who could have revealed it"

func (a *app) restoreCommand() *cobra.Command {
	var (
		request   custody.RestoreRequest
		confirmed bool
	)
	cmd := storageCommand(a, &cobra.Command{
		Use:   "restore [FILE]",
		Short: "Put back a backup, or bring an older or lost database up to the secret store",
		Long: `Put back a backup, or bring an older or lost database up to the secret store.

With FILE, from "pinward backup": check it, add the records that the secret store
lacks, set aside the database that is there, and put the backup's in its place.
With or without: take in what the secret store knows and the database does not,
and record the gap in the audit log. Stop every server first.

An empty database is refused without --rebuild, as is SQLite where the servers
used PostgreSQL: both are what a missing PINWARD_DATABASE_URL looks like.`,
	}, a.restoredCard, func(s *session, config custody.Config) (r custody.RestoredBackup, err error) {
		if err := s.askReason(&request.Reason); err != nil {
			return r, err
		}
		if !confirmed {
			if err := s.confirmRestore(config); err != nil {
				return r, err
			}
		}
		request.By = cmp.Or(request.By, strings.NewReplacer(" ", "-", `\`, "-").Replace(osUser()))
		if len(s.args) > 0 {
			return custody.RestoreBackup(s.ctx, config, s.args[0], request)
		}
		r.Restored, err = custody.Restore(s.ctx, config, request)
		return r, err
	})
	reasonFlag(cmd, &request.Reason)
	f := cmd.Flags()
	f.StringVar(&request.By, "as", "", "your `HANDLE`, for the audit log; by default your user name on this machine")
	f.BoolVar(&request.OlderStore, "older-store", false, "the secret store came from a backup too, so Meta may hold newer PINs")
	f.BoolVar(&request.Rebuild, "rebuild", false, "the servers' database is lost: start again from this one, even if it is empty")
	f.BoolVar(&confirmed, "yes", false, "do not ask for confirmation")
	return cmd
}

func (s *session) confirmRestore(config custody.Config) error {
	warning := "this changes " + s.storageName(config) + "; " + restoreWarning
	if !s.term.Interactive() {
		return usageErrorf("--yes is required without a terminal: %s", warning)
	}
	s.term.Note("Warning: " + warning + ".")
	answer, err := s.term.Ask(s.ctx, "Type yes to restore")
	if err == nil && !strings.EqualFold(answer, "yes") {
		return fail(exitFailed, "not confirmed, so nothing was done", "")
	}
	return err
}

// storageName names the database and the secret store, and no password.
func (a *app) storageName(config custody.Config) string {
	db, store := "the SQLite database in "+config.DataDir, "the embedded secret store in "+config.DataDir
	if config.DatabaseURL != "" {
		db = "the PostgreSQL database" + prefixed(" ", hostAndPath(config.DatabaseURL))
	}
	if config.SecretStore == custody.StoreVault {
		store = "the Vault mount " + config.Vault.Mount + prefixed(" at ", hostAndPath(a.getenv("VAULT_ADDR")))
	}
	return db + " and " + store
}

func hostAndPath(address string) string {
	u, err := url.Parse(address)
	if err != nil || u.Host == "" {
		return ""
	}
	return u.Host + u.Path
}

func (a *app) restoredCard(r custody.RestoredBackup) terminal.Card {
	some := func(n int, one, many string) string { return when(n > 0, count(int64(n), one, many)) }
	card := terminal.Card{Title: "Restored " + count(int64(r.Numbers), "number", "numbers")}
	card.Add("Backup", prefixed("taken ", clock(r.TakenAt)))
	card.Add("Put back", some(r.Records, "secret record", "secret records"))
	card.AddText("Damaged", terminal.Text{Value: prefixed("in the backup, and left out: ", join(", ", r.Damaged...)), Tone: terminal.Bad})
	card.Add("Set aside", prefixed("the database that was there, in ", r.SetAside))
	card.Add("Taken in", join(", ", some(r.Added, "number", "numbers"), some(r.Connections, "connection", "connections"), some(r.Leavers, "leaver", "leavers")))
	card.AddText("Uncertain", terminal.Text{Value: some(r.Uncertain, "PIN", "PINs"), Tone: terminal.Bad})
	card.Add("Failed", some(r.FailedOperations, "open operation", "open operations"))
	card.Add("Lost", when(r.EntriesLost > 0, "at least "+count(r.EntriesLost, "audit entry", "audit entries")))
	for _, note := range r.Notes {
		card.Add("Note", note)
	}
	card.Add("Next", "start the server, see to the notes, then run "+a.commandLine("status"))
	return card
}
