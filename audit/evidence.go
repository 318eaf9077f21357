package audit

import (
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"time"
)

// The files that every archive has.
const (
	manifestFile   = "manifest.txt"
	checkpointFile = "audit-checkpoint.txt"
	entriesFile    = "audit-entries.jsonl"
	proofsFile     = "audit-proofs.jsonl"
)

// Writing and verifying share the limits of an archive.
const (
	maxUnpacked = 2 << 30
	maxFiles    = 1000
)

var (
	errTooLarge = fmt.Errorf("the archive exceeds the limit of %d files or %d GiB unpacked", maxFiles, maxUnpacked>>30)
	plainName   = regexp.MustCompile(`^\w[\w.-]*$`)
)

// Evidence is the record of an access review, ready to be signed.
type Evidence struct {
	// Review and State are the review's id and state, each one word.
	Review, State string
	Time          time.Time
	// Files are keyed by names of letters, digits, dots, dashes and underscores.
	Files map[string][]byte
	// Checkpoint is signed, and covers every entry that is cited.
	Checkpoint string

	entries, proofs []byte
}

// Cite adds an entry, as its exact [Leaf.Bytes], with its proof.
func (e *Evidence) Cite(entry []byte, p Proof) error {
	line, err := json.Marshal(p)
	if err != nil {
		return err
	}
	e.entries = append(append(e.entries, entry...), '\n')
	e.proofs = append(append(e.proofs, line...), '\n')
	return nil
}

// Seal returns the evidence as a zip archive, with a signed manifest.
func (e *Evidence) Seal(private string) ([]byte, error) {
	files := map[string][]byte{checkpointFile: []byte(e.Checkpoint), entriesFile: e.entries, proofsFile: e.proofs}
	for name, data := range e.Files {
		if _, taken := files[name]; taken || name == manifestFile || !plainName.MatchString(name) {
			return nil, fmt.Errorf("%q cannot name a file of evidence", name)
		}
		files[name] = data
	}
	m := manifest{review: e.Review, state: e.State, sums: map[string]string{}}
	for name, data := range files {
		m.sums[name] = fmt.Sprintf("%x", sha256.Sum256(data))
	}
	signed, err := m.sign(private)
	if err != nil {
		return nil, err
	}
	files[manifestFile] = signed
	return pack(files, e.Time)
}

func pack(files map[string][]byte, at time.Time) ([]byte, error) {
	var (
		archive  bytes.Buffer
		unpacked int64
	)
	w := zip.NewWriter(&archive)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if unpacked += int64(len(files[name])); unpacked > maxUnpacked || len(files) > maxFiles {
			return nil, errTooLarge
		}
		f, err := w.CreateHeader(&zip.FileHeader{Name: name, Method: zip.Deflate, Modified: at.UTC()})
		if err == nil {
			_, err = f.Write(files[name])
		}
		if err != nil {
			return nil, err
		}
	}
	err := w.Close()
	return archive.Bytes(), err
}
