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
