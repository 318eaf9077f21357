package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/spf13/cobra"

	"github.com/pinward/pinward/cmd/internal/client"
	"github.com/pinward/pinward/cmd/internal/terminal"
)

// exitCode is how the process ends. As an error, it ends a command that has
// already said all there is to say.
type exitCode int

// Scripts depend on these.
const (
	exitDone        exitCode = 0
	exitFailed      exitCode = 1
	exitUsage       exitCode = 2
	exitAttention   exitCode = 3
	exitDenied      exitCode = 4
	exitNotFound    exitCode = 5
	exitConflict    exitCode = 6
	exitUnavailable exitCode = 7
	exitWaiting     exitCode = 8
)

func (c exitCode) Error() string { return fmt.Sprintf("exit code %d", int(c)) }

// attentionIf ends a command that has printed its result, unless err says that it could not.
func attentionIf(needed bool, err error) error {
	if err == nil && needed {
		return exitAttention
	}
	return err
}

func exitForStatus(status int) exitCode {
	switch status {
	case http.StatusBadRequest, http.StatusRequestEntityTooLarge, http.StatusUnsupportedMediaType:
		return exitUsage
	case http.StatusUnauthorized, http.StatusForbidden:
		return exitDenied
	case http.StatusNotFound:
		return exitNotFound
	case http.StatusConflict, http.StatusTooManyRequests:
		return exitConflict
	case http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		return exitUnavailable
	}
	return exitFailed
}

// failure is an error with a remedy and an exit code.
type failure struct {
	exit    exitCode
	problem client.Problem
	// reply is the problem as the server sent it, if the server did.
	reply []byte
	// unanswered is set when the server may have acted without our hearing of it.
	unanswered bool
	cause      error
}

func fail(exit exitCode, detail, remedy string) *failure {
	return &failure{exit: exit, problem: client.Problem{Detail: detail, Remedy: remedy}}
}

func (f *failure) Error() string { return f.problem.Detail }
func (f *failure) Unwrap() error { return f.cause }

// report tells the person about a command's error, and picks the exit code.
func (a *app) report(cmd *cobra.Command, err error) exitCode {
	if err == nil {
		return exitDone
	}
	if code, ok := errors.AsType[exitCode](err); ok {
		return code
	}
	f := a.asFailure(cmd, err)
	if asJSON, _ := cmd.Flags().GetBool("json"); asJSON && f.reply != nil {
		_ = writeJSON(a.term.Out, f.reply)
	}
	a.alert(f)
	return f.exit
}

func (a *app) alert(f *failure) {
	card := terminal.Card{Title: "Error: " + f.problem.Detail}
	addProblem(&card, f.problem)
	a.term.Alert(card)
}

func (a *app) asFailure(cmd *cobra.Command, err error) *failure {
	if errors.Is(err, context.Canceled) {
		return fail(exitFailed, "interrupted", "")
	}
	if f, ok := errors.AsType[*failure](err); ok {
		return f
	}
	if e, ok := errors.AsType[*usageError](err); ok {
		return fail(exitUsage, e.text, a.program+cmd.CommandPath()[len(cmd.Root().Name()):]+" --help")
	}
	return fail(exitFailed, err.Error(), "")
}

// addProblem adds what follows a problem's detail.
func addProblem(card *terminal.Card, p client.Problem) {
	card.Add("Field", p.Field)
	if meta := p.Meta; meta != (client.MetaError{}) {
		code := fmt.Sprint("code ", meta.Code)
		if meta.Subcode != 0 {
			code += fmt.Sprint("/", meta.Subcode)
		}
		card.Add("Meta", aside(meta.Message, join(", ", code, prefixed("trace ", meta.TraceID))))
		card.Add("", meta.UserMessage)
	}
	card.Add("Code", aside(p.Code, prefixed("request ", p.RequestID)))
	card.Add("Next", p.Remedy)
}
