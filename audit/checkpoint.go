package audit

import (
	"crypto/rand"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"
)

// Checkpoint commits to the first Size entries of a log.
type Checkpoint struct {
	Size int64
	Root [32]byte
}

// GenerateKey returns an Ed25519 key pair in the signed note format. The origin
// names the log: it is the key's name and the first line of each checkpoint.
func GenerateKey(origin string) (private, public string, err error) {
	private, public, err = note.GenerateKey(rand.Reader, origin)
	if err != nil {
		return "", "", fmt.Errorf("generate audit key: %w", err)
	}
	// note makes keys for names that it will not accept afterwards.
	v, err := note.NewVerifier(public)
	if err != nil || v.Name() != origin || strings.ContainsFunc(origin, unicode.IsControl) {
		return "", "", errors.New("an audit origin must be text without spaces, control characters or plus signs")
	}
	return private, public, nil
}

// Sign returns c as a signed note in the format of c2sp.org/tlog-checkpoint.
func (c Checkpoint) Sign(private string) (string, error) {
	if err := checkSize(c.Size); err != nil {
		return "", err
	}
	signer, err := note.NewSigner(private)
	if err != nil {
		return "", errors.New("the audit signing key is malformed")
	}
	signed, err := note.Sign(&note.Note{Text: c.text(signer.Name())}, signer)
	if err != nil {
		return "", fmt.Errorf("sign checkpoint: %w", err)
	}
	return string(signed), nil
}

// OpenCheckpoint returns the checkpoint in signed, provided that the key signed
// it and that its origin is the key's name.
func OpenCheckpoint(signed, public string) (Checkpoint, error) {
	key, err := parseKey(public)
	if err != nil {
		return Checkpoint{}, err
	}
	return openCheckpoint(signed, key)
}

func parseKey(public string) (note.Verifier, error) {
	key, err := note.NewVerifier(strings.TrimSpace(public))
	if err != nil {
		return nil, errors.New("the audit public key is malformed: it should read ORIGIN+ID+KEY")
	}
	return key, nil
}

// openCheckpoint's errors quote nothing from signed, which may be forged.
func openCheckpoint(signed string, key note.Verifier) (Checkpoint, error) {
	n, err := note.Open([]byte(signed), note.VerifierList(key))
	if _, ok := errors.AsType[*note.UnverifiedNoteError](err); ok {
		return Checkpoint{}, errors.New("the checkpoint was signed with another key")
	}
	if _, ok := errors.AsType[*note.InvalidSignatureError](err); ok {
		return Checkpoint{}, errors.New("the checkpoint does not match its signature")
	}
	if err != nil {
		return Checkpoint{}, errors.New("the checkpoint is not a signed note")
	}
	return parseCheckpoint(n.Text, key.Name())
}

func (c Checkpoint) text(origin string) string {
	return fmt.Sprintf("%s\n%d\n%s\n", origin, c.Size, tlog.Hash(c.Root))
}

// parseCheckpoint ignores the extension lines that may follow the root.
func parseCheckpoint(text, origin string) (Checkpoint, error) {
	body, ok := strings.CutPrefix(text, origin+"\n")
	if !ok {
		return Checkpoint{}, errors.New("the checkpoint's origin is not the name of the key")
	}
	sizeLine, body, _ := strings.Cut(body, "\n")
	rootLine, _, _ := strings.Cut(body, "\n")
	size, sizeErr := strconv.ParseInt(sizeLine, 10, 64)
	root, rootErr := tlog.ParseHash(rootLine)
	c := Checkpoint{Size: size, Root: root}
	if errors.Join(sizeErr, rootErr, checkSize(size)) != nil || !strings.HasPrefix(text, c.text(origin)) {
		return Checkpoint{}, errors.New("the checkpoint's size or root is malformed")
	}
	return c, nil
}

func (c Checkpoint) covers(seq int64) error {
	if seq < 1 || seq > c.Size {
		return fmt.Errorf("entry %d is outside a checkpoint of size %d", seq, c.Size)
	}
	return checkSize(c.Size)
}

func checkSize(size int64) error {
	if size < 0 || size > maxSize {
		return fmt.Errorf("%d is not a possible size of the audit log", size)
	}
	return nil
}
