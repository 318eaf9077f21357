package main

import (
	"encoding/json"

	"github.com/spf13/cobra"

	"github.com/pinward/pinward/cmd/internal/terminal"
	"github.com/pinward/pinward/custody"
)

// storageCommand makes a command that needs no server: it takes the server's
// storage flags and --json, and prints what run returns.
func storageCommand[T any](a *app, cmd *cobra.Command, card func(T) terminal.Card, run func(*session, custody.Config) (T, error)) *cobra.Command {
	var (
		config custody.Config
		asJSON bool
	)
	cmd.Long += "\n\nIt opens the server's own storage, so give it the same storage flags or environment."
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := checkStorage(config); err != nil {
			return err
		}
		result, err := run(&session{app: a, ctx: cmd.Context(), args: args}, config)
		switch {
		case err != nil:
			return localFailure(err)
		case asJSON:
			return json.NewEncoder(a.term.Out).Encode(result)
		}
		return a.term.Card(card(result))
	}
	storageFlags(cmd, &config)
	a.readFromEnvironment(cmd)
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

func (a *app) backupCommand() *cobra.Command {
	var request custody.BackupRequest
	cmd := storageCommand(a, &cobra.Command{
		Use:   "backup",
		Short: "Back up SQLite and the embedded secret store to a file",
		Long: `Back up SQLite and the embedded secret store to a file. The server can keep running.

PINs and tokens stay encrypted, and their key is left out unless you ask for it.
Vault and PostgreSQL are backed up with their own tools.`,
	}, backupCard, func(s *session, config custody.Config) (custody.BackedUp, error) {
		return custody.Backup(s.ctx, config, request)
	})
	requiredFlag(cmd, &request.File, "output", "the new `FILE` to write, a tar archive")
	cmd.Flags().BoolVar(&request.WithKey, "with-key", false, "include the key, so that whoever has the file has every PIN")
	return cmd
}

func backupCard(b custody.BackedUp) terminal.Card {
	card := terminal.Card{Title: "Backed up to " + b.File}
	card.Add("Holds", "the database and "+count(int64(b.Records), "encrypted record", "encrypted records"))
	key := "not in the backup, which is useless without it: keep a copy of " + b.KeyFile + " somewhere else"
	if b.WithKey {
		key = "in the backup, from " + b.KeyFile + ": whoever has this file can read every PIN and token"
	}
	card.AddText("Key", terminal.Text{Value: key, Tone: terminal.Caution})
	return card
}
