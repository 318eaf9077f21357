package main

import (
	"context"
	"os"
	"os/exec"
	"strings"

	"github.com/spf13/cobra"

	"github.com/pinward/pinward/cmd/internal/terminal"
)

// app is all that a command knows of its process.
type app struct {
	term   *terminal.Terminal
	getenv func(string) string
	// program starts this binary from a shell, in any directory.
	program string
}

func (a *app) run(ctx context.Context, args []string) exitCode {
	root := a.rootCommand()
	root.SetArgs(args)
	cmd, err := root.ExecuteContextC(ctx)
	return a.report(cmd, err)
}

func (a *app) rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "pinward",
		Short: "Custody of the two-step verification PINs of WhatsApp Business numbers",
		Long: `Pinward keeps the two-step verification PINs of WhatsApp Business numbers.

Try it with "pinward demo". Client commands talk to the server at PINWARD_ADDR,
as whoever ran "pinward login", or with the token in PINWARD_TOKEN.
REF is a phone number as +16502530000, Meta's id for it, or Pinward's.`,
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	section := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
		for _, cmd := range commands {
			cmd.GroupID = title
		}
		root.AddCommand(commands...)
	}
	section("PINs", a.revealCommand(), a.rotateCommand(), a.verifyCommand(), a.pinCommand(), a.approvalCommand(), a.batchCommand())
	section("Outages", a.registerCommand(), a.codeCommand(), a.explainCommand(), a.deregisterCommand(), a.alertCommand())
	section("Custody", a.numberCommand(), a.connectionCommand(), a.operationCommand(), a.auditCommand())
	section("Fleet", a.statusCommand(), a.importCommand(), a.discoverCommand(), a.reviewCommand())
	section("People", a.handoverCommand(), a.offboardCommand(), a.peopleCommand())
	section("Signing in", a.loginCommand(), a.logoutCommand(), a.whoamiCommand(), a.consoleCommand())
	section("Server", a.demoCommand(), a.serveCommand(), a.doctorCommand(), a.tokenCommand(), a.vaultCommand())
	section("Recovery", a.recoverCommand(), a.backupCommand(), a.restoreCommand(), a.migrateCommand())
	root.AddCommand(a.versionCommand())

	root.SetOut(a.term.Out)
	root.SetErr(a.term.Err)
	root.SetFlagErrorFunc(flagError)
	root.InitDefaultCompletionCmd()
	a.enforceUsage(root)
	return root
}

// group makes a command that only holds others.
func group(name, short string, commands ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{Use: name, Short: short}
	cmd.AddCommand(commands...)
	return cmd
}

// commandLine spells a command of this program for pasting into a shell.
func (a *app) commandLine(args ...string) string {
	words := []string{a.program}
	for _, arg := range args {
		words = append(words, terminal.Quote(arg))
	}
	return strings.Join(words, " ")
}

// programName is "pinward" when PATH leads to this binary, and else its path.
func programName() string {
	self, err := os.Executable()
	if err != nil {
		return "pinward"
	}
	found, _ := exec.LookPath("pinward")
	onPath, _ := os.Stat(found)
	running, _ := os.Stat(self)
	if os.SameFile(onPath, running) {
		return "pinward"
	}
	return terminal.Quote(self)
}
