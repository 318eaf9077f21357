package audit

import (
	"archive/zip"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"golang.org/x/mod/sumdb/note"
)

// EvidenceReport is the result of [VerifyEvidence]. The archive is sound when
// Faults is empty.
type EvidenceReport struct {
	// Review and State are empty when the manifest's signature does not hold.
	Review string `json:"review"`
	State  string `json:"state"`
	Files  int    `json:"files"`
	// Entries counts the audit entries that were proved to be in the checkpoint.
	Entries        int64 `json:"entries"`
	CheckpointSize int64 `json:"checkpoint_size"`
	// Faults is never nil, and holds at most 100. Each names its file.
	Faults []Fault `json:"faults"`
}

// VerifyEvidence checks an archive from [Evidence.Seal] against the log's public
// key, and writes nothing to disk. Tampering is reported as faults. An error
// means that the key is malformed, or that r is no zip archive or unpacks to
// over 2 GiB or 1,000 files.
func VerifyEvidence(r io.ReaderAt, size int64, public string) (EvidenceReport, error) {
	key, err := parseKey(public)
	if err != nil {
		return EvidenceReport{}, err
	}
	archive, err := zip.NewReader(r, size)
	if err != nil {
		return EvidenceReport{}, fmt.Errorf("not an archive of evidence, or one that was cut short: %w", err)
	}
	v := evidenceVerifier{key: key, files: map[string]*zip.File{}}
	v.Files, v.Faults = len(archive.File), []Fault{}
	room := uint64(maxUnpacked)
	for _, f := range archive.File {
		// zip reads no more of a file than it declares.
		if f.UncompressedSize64 > room || v.Files > maxFiles {
			return EvidenceReport{}, errTooLarge
		}
		room -= f.UncompressedSize64
		if v.files[f.Name] != nil {
			v.add(Added, f.Name, "is in the archive more than once")
			continue
		}
		v.files[f.Name] = f
	}
	if v.checkFiles(); len(v.Faults) == 0 {
		v.checkEntries()
	}
	return v.EvidenceReport, nil
}

type evidenceVerifier struct {
	EvidenceReport
	key   note.Verifier
	files map[string]*zip.File
}

func (v *evidenceVerifier) add(kind FaultKind, file, what string) {
	if len(v.Faults) < maxFaults {
		v.Faults = append(v.Faults, Fault{Kind: kind, File: file, Detail: fmt.Sprintf("%.100q %s", file, what)})
	}
}

// read hands a file to fn, and reports whether all went well.
func (v *evidenceVerifier) read(name string, fn func(io.Reader) error) bool {
	f := v.files[name]
	if f == nil {
		v.add(Dropped, name, "is missing")
		return false
	}
	r, err := f.Open()
	if err == nil {
		defer r.Close()
		err = fn(r)
	}
	if err != nil || !f.Mode().IsRegular() {
		v.add(Edited, name, "is damaged")
		return false
	}
	return true
}

func (v *evidenceVerifier) readNote(name string) (text []byte, ok bool) {
	ok = v.read(name, func(r io.Reader) (err error) {
		text, err = io.ReadAll(io.LimitReader(r, maxLine))
		return err
	})
	return text, ok
}

func (v *evidenceVerifier) checkFiles() {
	signed, ok := v.readNote(manifestFile)
	if !ok {
		return
	}
	m, err := openManifest(signed, v.key)
	if err != nil {
		v.add(Signature, manifestFile, err.Error())
		return
	}
	v.Review, v.State = m.review, m.state
	for _, name := range slices.Sorted(maps.Keys(m.sums)) {
		sum := sha256.New()
		whole := v.read(name, func(r io.Reader) error {
			_, err := io.Copy(sum, r)
			return err
		})
		if whole && hex.EncodeToString(sum.Sum(nil)) != m.sums[name] {
			v.add(Edited, name, "is not the file that was signed")
		}
	}
	for _, name := range slices.Sorted(maps.Keys(v.files)) {
		if _, listed := m.sums[name]; !listed && name != manifestFile {
			v.add(Added, name, "is not in the manifest")
		}
	}
}

func (v *evidenceVerifier) checkEntries() {
	signed, ok := v.readNote(checkpointFile)
	if !ok {
		return
	}
	c, err := openCheckpoint(string(signed), v.key)
	if err != nil {
		v.add(Signature, checkpointFile, "does not hold: "+err.Error())
		return
	}
	v.CheckpointSize = c.Size
	v.read(entriesFile, func(entries io.Reader) error {
		v.read(proofsFile, func(proofs io.Reader) error {
			if err := v.prove(newLineReader(entries), newLineReader(proofs), c); err != nil {
				v.add(Diverged, entriesFile, "is not proved: "+err.Error())
			}
			return nil
		})
		return nil
	})
}

// prove checks each entry with the proof on the line of the same number.
func (v *evidenceVerifier) prove(entries, proofs *lineReader, c Checkpoint) error {
	for {
		entry, _, err := entries.next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		var p Proof
		if line, _, err := proofs.next(); err != nil || json.Unmarshal(line, &p) != nil {
			return fmt.Errorf("line %d has no proof", entries.number)
		}
		if err := p.Check(entry, c); err != nil {
			return err
		}
		v.Entries++
	}
}
