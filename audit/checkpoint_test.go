package audit

import (
	"strings"
	"testing"

	"golang.org/x/mod/sumdb/note"
)

const (
	testOrigin = "example.com/audit"
	emptyText  = "47DEQpj8HBSa+/TImW+5JCeuQeRkm5NMpJWZG3hSuFU="
)

// The keys are fixed, so that the workers of a fuzz run share them.
var (
	privateKey, publicKey     = fixedKey("a")
	otherPrivate, otherPublic = fixedKey("b")
)

func fixedKey(seed string) (private, public string) {
	private, public, err := note.GenerateKey(strings.NewReader(strings.Repeat(seed, 32)), testOrigin)
	return must(private, err), public
}

func TestSignedCheckpointIsC2SPText(t *testing.T) {
	private, public, err := GenerateKey(testOrigin)
	if err != nil {
		t.Fatal(err)
	}
	c := newLog(0).at(0)
	signed := must(c.Sign(private))
	if want := testOrigin + "\n0\n" + emptyText + "\n\n— " + testOrigin + " "; !strings.HasPrefix(signed, want) {
		t.Errorf("got %q, want it to start with %q", signed, want)
	}
	if got, err := OpenCheckpoint(signed, public+"\n"); err != nil || got != c {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestOpenCheckpointNamesWhatIsWrong(t *testing.T) {
	sign := func(lines ...string) string {
		return string(must(note.Sign(&note.Note{Text: strings.Join(lines, "\n") + "\n"}, must(note.NewSigner(privateKey)))))
	}
	for signed, want := range map[string]string{
		must(Checkpoint{}.Sign(otherPrivate)):                                  "another key",
		strings.Replace(sign(testOrigin, "5", emptyText), "\n5\n", "\n4\n", 1): "does not match its signature",
		"text":                                             "not a signed note",
		sign("example.org", "5", emptyText):                "origin",
		sign(testOrigin, "05", emptyText):                  "malformed",
		sign(testOrigin, "-1", emptyText):                  "malformed",
		sign(testOrigin, "5", "c2hvcnQ="):                  "malformed",
		sign(testOrigin, "9223372036854775807", emptyText): "malformed",
	} {
		if _, err := OpenCheckpoint(signed, publicKey); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", signed, err, want)
		}
	}
}

func TestUnusableOriginIsRefused(t *testing.T) {
	for _, origin := range []string{"", "a b", "a+b", "a\nb", "a\x01", "\xff"} {
		if _, _, err := GenerateKey(origin); err == nil {
			t.Errorf("accepted %q", origin)
		}
	}
}

func TestPrivateKeyGivenAsPublicIsNotEchoed(t *testing.T) {
	_, err := OpenCheckpoint("", privateKey)
	if err == nil || strings.Contains(err.Error(), privateKey[len(privateKey)-20:]) {
		t.Errorf("got %v", err)
	}
}
