package audit

import (
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/mod/sumdb/note"
)

// manifestFormat begins a manifest. A checkpoint begins with the key's name,
// which has no spaces, so neither can pass for the other.
const manifestFormat = "pinward evidence manifest 1"

var (
	manifestHead = regexp.MustCompile(`^` + manifestFormat + `\nreview (\S+)\nstate (\S+)\n`)
	manifestSum  = regexp.MustCompile(`(?m)^([0-9a-f]{64})  (\S+)$`)

	errManifestForm = errors.New("is not a manifest as Pinward writes it")
)

// manifest is what the signature of an archive vouches for.
type manifest struct {
	review, state string
	// sums maps each file's name to its SHA-256, in hex.
	sums map[string]string
}

// text lists the sums as sha256sum does.
func (m manifest) text() string {
	var b strings.Builder
	fmt.Fprintf(&b, "%s\nreview %s\nstate %s\n", manifestFormat, m.review, m.state)
	for _, name := range slices.Sorted(maps.Keys(m.sums)) {
		fmt.Fprintf(&b, "%s  %s\n", m.sums[name], name)
	}
	return b.String()
}

func (m manifest) sign(private string) ([]byte, error) {
	signer, err := note.NewSigner(private)
	if err != nil {
		return nil, errors.New("the audit signing key is malformed")
	}
	return note.Sign(&note.Note{Text: m.text()}, signer)
}

// openManifest's errors complete a sentence that begins with the file's name.
func openManifest(signed []byte, key note.Verifier) (manifest, error) {
	n, err := note.Open(signed, note.VerifierList(key))
	if _, ok := errors.AsType[*note.UnverifiedNoteError](err); ok {
		return manifest{}, errors.New("was not signed with this key")
	}
	if err != nil {
		return manifest{}, errors.New("does not match its signature")
	}
	// A note may carry further signatures, and base64 has spare bits. Neither is
	// signed for, so only one spelling is accepted.
	signature, err := base64.StdEncoding.DecodeString(n.Sigs[0].Base64)
	if err != nil || string(signed) != fmt.Sprintf("%s\n— %s %s\n", n.Text, key.Name(), base64.StdEncoding.EncodeToString(signature)) {
		return manifest{}, errors.New("has an altered signature line")
	}
	head := manifestHead.FindStringSubmatch(n.Text)
	if head == nil {
		return manifest{}, errManifestForm
	}
	m := manifest{review: head[1], state: head[2], sums: map[string]string{}}
	for _, sum := range manifestSum.FindAllStringSubmatch(n.Text, -1) {
		m.sums[sum[2]] = sum[1]
	}
	if m.text() != n.Text {
		return manifest{}, errManifestForm
	}
	return m, nil
}
