package terminal

import (
	"errors"
	"os/exec"
	"strings"
	"testing"
)

func TestTextCannotSteerTheTerminalOrForgeALine(t *testing.T) {
	const text = "a\x1b[2J\u009b\u202e\x00b\r\nc\u2028é"
	var out strings.Builder
	term := Terminal{Out: &out, Err: &out}
	card := Card{Title: text}
	card.AddText("Label", Text{text, Bad})
	term.Note(text)
	if err := errors.Join(term.Line(text), term.Card(card), term.Table([]string{"ONE", "TWO"}, [][]Text{Row(text, "")})); err != nil {
		t.Fatal(err)
	}
	want := `a[2Jb  c é
a[2Jb  c é
a[2Jb  c é
Label     a[2Jb  c é
ONE         TWO
a[2Jb  c é  -
`
	if out.String() != want {
		t.Errorf("printed %q, want %q", &out, want)
	}
}

func TestQuotedTextIsOneWordToAShell(t *testing.T) {
	for _, text := range []string{"", "+16502530000", "two words", `it's "$HOME" *; \`, "~"} {
		out, err := exec.Command("/bin/sh", "-c", "set -- "+Quote(text)+`; printf %s "$#:$1"`).Output()
		if err != nil || string(out) != "1:"+text {
			t.Errorf("%q came back as %q: %v", text, out, err)
		}
	}
}

func TestPipedSecretsAreReadOneALine(t *testing.T) {
	term := Terminal{In: strings.NewReader("\uFEFF004217\r\n second \nlast")}
	for _, want := range []string{"004217", "second", "last", ""} {
		if got, err := term.Secret(t.Context(), "PIN"); got != want || err != nil {
			t.Errorf("got %q, %v; want %q", got, err, want)
		}
	}
}

func TestOverlongSecretIsRefused(t *testing.T) {
	term := Terminal{In: strings.NewReader(strings.Repeat("x", 1<<20))}
	if _, err := term.Secret(t.Context(), "Token"); !errors.Is(err, ErrTooLong) {
		t.Errorf("got %v", err)
	}
}

func TestProgressOffATerminalIsOnePlainLinePerChange(t *testing.T) {
	var out strings.Builder
	term := Terminal{Err: &out}
	term.Progress(1, 2, "1 of 2")
	term.Progress(1, 2, "1 of 2")
	term.Progress(2, 2, "2 of 2")
	term.EndProgress()
	if want := "1 of 2\n2 of 2\n"; out.String() != want {
		t.Errorf("printed %q, want %q", &out, want)
	}
}

func TestBarKeepsItsWidth(t *testing.T) {
	for _, c := range []struct{ done, total, filled int }{{0, 0, 0}, {20, 40, 12}, {999, 1000, 23}, {5, 4, 24}, {-1, 4, 0}} {
		if got := bar(c.done, c.total); len(got) != barWidth+2 || strings.Count(got, "#") != c.filled {
			t.Errorf("%d of %d is drawn as %s", c.done, c.total, got)
		}
	}
}
