package terminal

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/term"
)

const (
	maxAnswer = 8 << 10
	maxPaste  = 64 << 10
)

// ErrTooLong refuses an answer of more than 8 KiB.
var ErrTooLong = errors.New("the line is longer than 8 KiB")

// ErrPasteTooLong refuses a paste of more than 64 KiB.
var ErrPasteTooLong = errors.New("the text is longer than 64 KiB")

// Interactive reports whether there is a person to ask.
func (t *Terminal) Interactive() bool {
	f, ok := t.In.(*os.File)
	return ok && term.IsTerminal(int(f.Fd()))
}

// Ask puts a question and returns the answer.
func (t *Terminal) Ask(ctx context.Context, question string) (string, error) {
	fmt.Fprintf(t.Err, "%s: ", question)
	return await(ctx, t.readLine)
}

// Secret asks without showing the answer. When In is not a terminal it takes
// the next line, which is empty at the end of the input.
func (t *Terminal) Secret(ctx context.Context, question string) (string, error) {
	if !t.Interactive() {
		return await(ctx, t.readLine)
	}
	fd := int(t.In.(*os.File).Fd())
	before, err := term.GetState(fd)
	if err != nil {
		return "", err
	}
	// An interrupted ReadPassword would leave the echo off.
	defer func() { _ = term.Restore(fd, before) }()
	fmt.Fprintf(t.Err, "%s (hidden): ", question)
	defer fmt.Fprintln(t.Err)
	return await(ctx, func() ([]byte, error) { return term.ReadPassword(fd) })
}

// Paste returns all of In, after inviting a person to paste it.
func (t *Terminal) Paste(ctx context.Context, invitation string) (string, error) {
	if t.Interactive() {
		t.Note(invitation + ", then press Enter and Ctrl-D:")
	}
	return await(ctx, func() ([]byte, error) {
		text, err := io.ReadAll(io.LimitReader(t.In, maxPaste+1))
		if len(text) > maxPaste {
			return nil, ErrPasteTooLong
		}
		return text, err
	})
}

func (t *Terminal) readLine() ([]byte, error) {
	if t.lines == nil {
		t.lines = bufio.NewReaderSize(t.In, maxAnswer)
	}
	line, err := t.lines.ReadSlice('\n')
	switch {
	case errors.Is(err, bufio.ErrBufferFull):
		return nil, ErrTooLong
	case errors.Is(err, io.EOF):
		return line, nil
	}
	return line, err
}

// await lets ctx end a read, which cannot itself be cancelled.
func await(ctx context.Context, read func() ([]byte, error)) (string, error) {
	type answer struct {
		line []byte
		err  error
	}
	answered := make(chan answer, 1)
	go func() {
		line, err := read()
		answered <- answer{line, err}
	}()
	select {
	case <-ctx.Done():
		return "", ctx.Err()
	case a := <-answered:
		return strings.TrimSpace(strings.TrimPrefix(string(a.line), "\uFEFF")), a.err
	}
}
