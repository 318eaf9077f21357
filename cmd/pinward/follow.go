package main

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/pinward/pinward/cmd/internal/client"
	"github.com/pinward/pinward/cmd/internal/terminal"
)

// progressPoll is how long the server holds a question about progress.
const progressPoll = "wait=1"

// longWork says how to follow one kind of work on many numbers. T is the
// server's account of it.
type longWork[T any] struct {
	// get reads the work again. A summary may leave out all but its progress.
	get      func(s *session, work T, prefer string, summary bool) (response, error)
	progress func(T) (p client.Progress, running bool)
	// resume is the command that takes up the wait again.
	resume func(T) []string
	card   func(*session, T) terminal.Card
	// exit judges work that is not running.
	exit func(T) exitCode
}

// start sends a request that is safe to repeat with the same key, and sees the
// work through, unless --no-wait was given.
func (k longWork[T]) start(w *waiter, send func(key string) (response, error)) error {
	r := insist[T](w, "look before you ask again", send)
	if _, running := k.progress(r.value); r.err == nil && running {
		if w.noWait {
			return k.show(w.session, r)
		}
		w.term.Note("Started; if this wait is cut short: " + w.commandLine(k.resume(r.value)...))
	}
	return k.finish(w, r)
}

func (k longWork[T]) show(s *session, r reply[T]) error {
	return r.show(s, func(work T) terminal.Card {
		card := k.card(s, work)
		if _, running := k.progress(work); running {
			card.Add("Next", s.advise("the server goes on with it meanwhile", k.resume(work)...))
		}
		return card
	})
}

// finish follows the work, prints how it ended and returns its exit code.
func (k longWork[T]) finish(w *waiter, r reply[T]) error {
	if r.err == nil {
		r = k.follow(w, r)
	}
	if err := k.show(w.session, r); err != nil {
		return err
	}
	if _, running := k.progress(r.value); running {
		return exitWaiting
	}
	return k.exit(r.value)
}

// follow returns the work in full once it has stopped running or the time is
// up. It outlasts a restart of the server.
func (k longWork[T]) follow(w *waiter, last reply[T]) reply[T] {
	defer w.term.EndProgress()
	p, running := k.progress(last.value)
	for full := true; w.ctx.Err() == nil; {
		goOn := running && time.Now().Before(w.deadline)
		if !goOn && full {
			break
		}
		if p.Total > 0 {
			w.term.Progress(p.Total-p.Pending, p.Total, progressText(p))
		}
		r := read[T](k.get(w.session, last.value, when(goOn, progressPoll), goOn))
		f, failed := errors.AsType[*failure](r.err)
		switch {
		case r.err == nil:
			if p, running = k.progress(r.value); !goOn {
				last = r
			}
			if full = !goOn; goOn && running {
				w.pause(minPause) // a server that is shutting down answers at once
			}
		case w.ctx.Err() != nil:
		case !failed:
			return r
		case f.exit != exitUnavailable || !w.retry(f):
			f.problem.Remedy = join("; then ", f.problem.Remedy, w.commandLine(k.resume(last.value)...))
			return r
		}
	}
	return last
}

// showCommand makes a command that prints the work that its argument names.
func (k longWork[T]) showCommand(a *app, use, short string, named func(arg string) T) *cobra.Command {
	var (
		wait bool
		w    waiter
	)
	cmd := a.clientCommand(use, short, func(s *session) error {
		r := read[T](k.get(s, named(s.args[0]), "", false))
		if wait {
			return k.finish(w.begin(s), r)
		}
		return k.show(s, r)
	})
	cmd.Flags().BoolVar(&wait, "wait", false, "wait for it, and exit as the command that started it would")
	w.flags(cmd)
	return cmd
}

// stepCommand makes a command that sets existing work going, and waits for it.
func (k longWork[T]) stepCommand(a *app, use, short string, send func(*session, client.NoteRequest) (response, error)) *cobra.Command {
	var (
		body client.NoteRequest
		w    waiter
	)
	cmd := a.clientCommand(use, short, func(s *session) error {
		return k.start(w.begin(s), func(string) (response, error) { return send(s, body) })
	})
	noteFlag(cmd, &body.Reason)
	w.startFlags(cmd)
	return cmd
}

func progressText(p client.Progress) string {
	return join(", ", fmt.Sprintf("%d of %d done", p.Done, p.Total),
		when(p.Failed > 0, fmt.Sprint(p.Failed, " failed")), when(p.Manual > 0, fmt.Sprint(p.Manual, " for a person")))
}
