package main

import (
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/google/uuid"
	"github.com/spf13/cobra"

	"github.com/pinward/pinward/cmd/internal/client"
)

const (
	// longPoll is shorter than the idle time-out of common proxies.
	longPoll = 25 * time.Second
	minPause = 200 * time.Millisecond
	maxPause = 2 * time.Second
)

// startFunc asks the server for an operation. It may be called again with the
// same idempotency key.
type startFunc func(s *session, key, reason string) (response, error)

// starter is what sets one kind of operation apart.
type starter struct {
	// prepare, if set, asks the person for whatever else start needs.
	prepare func(*session) error
	start   startFunc
	// bulk, if set, is the request for when the command selects many numbers.
	bulk *client.BatchRequest
}

// startCommand makes a command that starts an operation and waits for it.
func (a *app) startCommand(use, short string, kind starter) *cobra.Command {
	var (
		reason string
		w      waiter
	)
	cmd := a.clientCommand(use, short, func(s *session) error {
		if isBulk(s.args, kind.bulk) {
			return w.begin(s).startBatch(*kind.bulk, reason)
		}
		if err := s.askReason(&reason); err != nil {
			return err
		}
		if kind.prepare != nil {
			if err := kind.prepare(s); err != nil {
				return err
			}
		}
		r := insist[client.Operation](w.begin(s), s.commandLine("operation", "list"), func(key string) (response, error) {
			return kind.start(s, key, reason)
		})
		if w.noWait || r.err != nil {
			return r.show(s, s.outcomeCard)
		}
		s.term.Note(fmt.Sprintf("Started %s as operation %s", r.value.Kind, r.value.ID))
		return w.attend(r)
	})
	reasonFlag(cmd, &reason)
	w.startFlags(cmd)
	if kind.bulk != nil {
		a.bulkFlags(cmd, kind.bulk)
	}
	return cmd
}

// waiter sees work through, across restarts of the server.
type waiter struct {
	*session
	noWait   bool
	timeout  time.Duration
	deadline time.Time
	lastNote string
}

func (w *waiter) flags(cmd *cobra.Command) {
	cmd.Flags().DurationVar(&w.timeout, "timeout", 5*time.Minute, "the longest to wait; the work goes on regardless")
}

// startFlags are for a command that sets work going.
func (w *waiter) startFlags(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&w.noWait, "no-wait", false, "return as soon as the server has taken the work on")
	w.flags(cmd)
}

func (w *waiter) begin(s *session) *waiter {
	w.session, w.deadline = s, time.Now().Add(w.timeout)
	return w
}

// insist repeats a request whose fate is unknown. One that the server refused,
// or that never left, is not repeated. lookup says how to find the work, should
// no answer ever come.
func insist[T any](w *waiter, lookup string, send func(key string) (response, error)) reply[T] {
	key := uuid.NewString()
	r := read[T](send(key))
	if e, ok := errors.AsType[*net.OpError](r.err); ok && e.Op == "dial" {
		return r
	}
	for {
		f, ok := errors.AsType[*failure](r.err)
		if !ok || !f.unanswered {
			return r
		}
		if !w.retry(f) {
			f.problem.Remedy += "; the work may have started: " + lookup
			return r
		}
		r = read[T](send(key))
	}
}

// finish follows an operation, prints how it ended and returns its exit code.
func (w *waiter) finish(r reply[client.Operation]) error {
	if r = w.follow(r); r.err != nil {
		return r.err
	}
	if err := r.show(w.session, w.outcomeCard); err != nil {
		return err
	}
	return exitForOperation(r.value)
}

// follow returns the operation once it has ended, or cannot end in time.
func (w *waiter) follow(last reply[client.Operation]) reply[client.Operation] {
	id := last.value.ID
	for w.worthWaiting(last.value) {
		seconds := max(1, int(min(longPoll, time.Until(w.deadline)).Seconds()))
		r := read[client.Operation](w.api.GetOperationWithResponse(w.ctx, id, &client.GetOperationParams{Prefer: fmt.Sprint("wait=", seconds)}))
		f, failed := errors.AsType[*failure](r.err)
		switch {
		case r.err == nil:
			last = r
			w.pace(r.value)
		case w.ctx.Err() != nil:
		case !failed:
			return r
		case f.exit != exitUnavailable || !w.retry(f):
			f.problem.Remedy = join("; then ", f.problem.Remedy, w.commandLine("operation", "show", id, "--wait"))
			return r
		}
	}
	return last
}

func (w *waiter) worthWaiting(op client.Operation) bool {
	if needsCode(op) || op.State == client.OperationStateWaiting && (op.DueAt.IsZero() || op.DueAt.After(w.deadline)) {
		return false
	}
	return isOpen(op) && w.ctx.Err() == nil && time.Now().Before(w.deadline)
}

// pace reports progress. The server answers at once about a waiting
// operation, so the pause between questions is ours to make.
func (w *waiter) pace(op client.Operation) {
	if !w.worthWaiting(op) {
		return
	}
	if op.State == client.OperationStateWaiting {
		w.note("Waiting " + waitingFor(op))
	} else {
		w.note(join(": ", "Still running", op.Detail))
	}
	w.pause(min(max(time.Until(op.DueAt), minPause), maxPause, time.Until(w.deadline)))
}

// retry pauses, and reports whether there is time for another try.
func (w *waiter) retry(f *failure) bool {
	if w.ctx.Err() != nil || time.Until(w.deadline) < 2*minPause {
		return false
	}
	w.note("Trying again: " + f.problem.Detail)
	w.pause(minPause)
	return true
}

func (w *waiter) pause(d time.Duration) {
	select {
	case <-time.After(d):
	case <-w.ctx.Done():
	}
}

func (w *waiter) note(text string) {
	if text != w.lastNote {
		w.lastNote = text
		w.term.Note(text)
	}
}

func exitForOperation(op client.Operation) exitCode {
	switch {
	case isOpen(op):
		return exitWaiting
	case op.State != client.OperationStateSucceeded:
		return exitFailed
	case isRegistration(op), op.Verdict == client.VerdictConfirmed, op.Verdict == client.VerdictAccepted:
		return exitDone
	case op.Verdict == client.VerdictUnverified && op.Skipped == "", op.Verdict == "":
		return exitDone
	}
	return exitAttention
}
