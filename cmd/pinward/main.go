// Pinward keeps the two-step verification PINs of WhatsApp Business numbers.
// This binary is the server, its client and a demo.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/pinward/pinward/cmd/internal/terminal"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	a := &app{
		term: &terminal.Terminal{
			In: os.Stdin, Out: os.Stdout, Err: os.Stderr,
			NoColour: os.Getenv("NO_COLOR") != "" || os.Getenv("TERM") == "dumb",
		},
		getenv:  os.Getenv,
		program: programName(),
	}
	os.Exit(int(a.run(ctx, os.Args[1:])))
}
