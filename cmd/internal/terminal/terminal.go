// Package terminal prints for people and asks them questions. Whatever it
// prints is stripped of control characters first, so text from a server cannot
// move the cursor or forge a line.
package terminal

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"
	"unicode"

	"golang.org/x/term"
)

// Terminal is a process's standard streams. Data goes to Out; questions,
// progress and errors go to Err.
type Terminal struct {
	In       io.Reader
	Out, Err io.Writer
	NoColour bool

	lines        *bufio.Reader
	barShown     bool
	lastProgress string
}

// Note prints one line of progress or advice on Err.
func (t *Terminal) Note(text string) {
	t.EndProgress()
	fmt.Fprintln(t.Err, Clean(text))
}

// Line prints one line on Out.
func (t *Terminal) Line(text string) error {
	_, err := fmt.Fprintln(t.Out, Clean(text))
	return err
}

// Clean turns line breaks and tabs into spaces, and drops other control
// characters and those that change the direction of text.
func Clean(text string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case unicode.IsSpace(r):
			return ' '
		case unicode.In(r, unicode.Cc, unicode.Bidi_Control):
			return -1
		}
		return r
	}, text)
}

var plainWord = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

// Quote returns text as one word of a POSIX shell command.
func Quote(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

// Tone is a colour, as its ANSI code.
type Tone string

// The tones.
const (
	Plain   Tone = ""
	Strong  Tone = "1"
	Bad     Tone = "31"
	Good    Tone = "32"
	Caution Tone = "33"
)

// Text is a string with a tone.
type Text struct {
	Value string
	Tone  Tone
}

func (t *Terminal) paint(w io.Writer, text Text) string {
	value := Clean(text.Value)
	if text.Tone == Plain || t.NoColour || !isTerminal(w) {
		return value
	}
	return "\x1b[" + string(text.Tone) + "m" + value + "\x1b[0m"
}

func isTerminal(w io.Writer) bool {
	f, ok := w.(*os.File)
	return ok && term.IsTerminal(int(f.Fd()))
}
