package audit

import (
	"archive/zip"
	"bytes"
	"encoding/base64"
	"errors"
	"io"
	"os"
	"slices"
	"strings"
	"testing"

	"golang.org/x/mod/sumdb/note"
)

type member struct {
	name string
	data []byte
}

func sampleEvidence() *Evidence {
	l := newLog(9)
	e := &Evidence{Review: "r1", State: "closed", Checkpoint: l.sign(9), Files: map[string][]byte{
		"report.html": []byte("<p>A report"), "items.csv": []byte("item\nn1\n"), "review.json": []byte("{}"), "policy-1-default.cedar": []byte("// none"),
	}}
	lines := l.export()
	for _, seq := range []int64{2, 9} {
		if err := e.Cite([]byte(strings.TrimSpace(lines[seq])), must(l.hashes().Prove(seq, l.at(9)))); err != nil {
			panic(err)
		}
	}
	return e
}

func unzip(archive []byte) (members []member) {
	for _, f := range must(zip.NewReader(bytes.NewReader(archive), int64(len(archive)))).File {
		members = append(members, member{f.Name, must(io.ReadAll(must(f.Open())))})
	}
	return members
}

func verifyArchive(archive []byte) (EvidenceReport, error) {
	return VerifyEvidence(bytes.NewReader(archive), int64(len(archive)), publicKey)
}

// verifyMembers zips them anew, so that no checksum of zip's gives a change away.
func verifyMembers(members []member) EvidenceReport {
	var archive bytes.Buffer
	w := zip.NewWriter(&archive)
	for _, m := range members {
		must(must(w.CreateHeader(&zip.FileHeader{Name: m.name})).Write(m.data))
	}
	must(0, w.Close())
	return must(verifyArchive(archive.Bytes()))
}

func blames(t *testing.T, what string, r EvidenceReport, file string, kinds ...FaultKind) {
	t.Helper()
	if len(r.Faults) != 1 || r.Faults[0].File != file || !slices.Contains(kinds, r.Faults[0].Kind) || !strings.Contains(r.Faults[0].Detail, file) {
		t.Fatalf("%s in %s: got %+v, want one of %v", what, file, r.Faults, kinds)
	}
}

func TestAnyChangeToAnArchiveNamesItsFile(t *testing.T) {
	members := unzip(must(sampleEvidence().Seal(privateKey)))
	if r := verifyMembers(members); len(r.Faults) > 0 || r.Files != 8 || r.Entries != 2 || r.CheckpointSize != 9 || r.Review != "r1" || r.State != "closed" {
		t.Fatalf("untouched: %+v", r)
	}
	for i, m := range members {
		for at := range m.data {
			m.data[at] ^= 1
			blames(t, "a changed byte", verifyMembers(members), m.name, Edited, Signature)
			m.data[at] ^= 1
		}
		longer := slices.Clone(members)
		longer[i].data = append(slices.Clone(m.data), '\n')
		blames(t, "an added byte", verifyMembers(longer), m.name, Edited, Signature)
		blames(t, "a dropped file", verifyMembers(slices.Delete(slices.Clone(members), i, i+1)), m.name, Dropped)
		blames(t, "a second copy", verifyMembers(append(slices.Clone(members), m)), m.name, Added)
	}
	blames(t, "an added file", verifyMembers(append(members, member{name: "notes.txt"})), "notes.txt", Added)
}

func TestManifestsSignatureHasOneSpelling(t *testing.T) {
	members := unzip(must(sampleEvidence().Seal(privateKey)))
	m := &members[slices.IndexFunc(members, func(m member) bool { return m.name == manifestFile })]
	signed := m.data
	word := signed[bytes.LastIndexByte(signed, ' ')+1 : len(signed)-1]
	signature, last, alike := must(base64.StdEncoding.DecodeString(string(word))), len(word)-2, 0
	original := word[last]
	for c := range 256 {
		if word[last] = byte(c); word[last] == original {
			continue
		}
		if got, err := base64.StdEncoding.DecodeString(string(word)); err == nil && bytes.Equal(got, signature) {
			alike++
		}
		blames(t, "the last digit", verifyMembers(members), manifestFile, Signature)
	}
	if word[last] = original; alike != 3 {
		t.Errorf("%d other digits decode alike, want 3", alike)
	}
	other, _ := fixedKey("other")
	opened := must(note.Open(signed, note.VerifierList(must(parseKey(publicKey)))))
	m.data = must(note.Sign(opened, must(note.NewSigner(other))))
	blames(t, "a second signature", verifyMembers(members), manifestFile, Signature)
	blames(t, "another key", must(verifyArchive(must(sampleEvidence().Seal(other)))), manifestFile, Signature)
}

func TestManifestAndCheckpointCannotPassForEachOther(t *testing.T) {
	if _, err := OpenCheckpoint(string(must(manifest{review: "r1", state: "open"}.sign(privateKey))), publicKey); err == nil {
		t.Error("a manifest opened as a checkpoint")
	}
	blames(t, "a checkpoint", verifyMembers([]member{{manifestFile, []byte(newLog(3).sign(3))}}), manifestFile, Signature)
}

func TestSignedEntryMustStillBeInTheLog(t *testing.T) {
	for what, spoil := range map[string]func(*Evidence){
		"another log": func(e *Evidence) { e.Checkpoint = newLog(9, 4).sign(9) },
		"no proof":    func(e *Evidence) { e.proofs = nil },
	} {
		e := sampleEvidence()
		spoil(e)
		blames(t, what, must(verifyArchive(must(e.Seal(privateKey)))), entriesFile, Diverged)
	}
}

func TestOversizedArchiveIsRefusedUnread(t *testing.T) {
	for _, sizes := range [][]uint64{{maxUnpacked, 1}, {1, 1<<64 - 1}, make([]uint64, maxFiles+1)} {
		var archive bytes.Buffer
		w := zip.NewWriter(&archive)
		for _, size := range sizes {
			must(w.CreateRaw(&zip.FileHeader{Name: "a", Method: zip.Deflate, UncompressedSize64: size}))
		}
		must(0, w.Close())
		if _, err := verifyArchive(archive.Bytes()); !errors.Is(err, errTooLarge) {
			t.Errorf("%d files: got %v", len(sizes), err)
		}
	}
}

func TestSealRefusesNamesThatAManifestCannotHold(t *testing.T) {
	for _, name := range []string{"../a", "a b", "", manifestFile, entriesFile} {
		if _, err := (&Evidence{Files: map[string][]byte{name: nil}}).Seal(privateKey); err == nil {
			t.Errorf("%q was accepted", name)
		}
	}
}

func TestFrozenEvidenceStillOpens(t *testing.T) {
	archive := must(os.ReadFile("testdata/evidence.zip"))
	r := must(VerifyEvidence(bytes.NewReader(archive), int64(len(archive)), string(must(os.ReadFile("testdata/evidence.pub")))))
	if len(r.Faults) > 0 || r.Files != 8 || r.Entries == 0 || r.State != "closed" {
		t.Errorf("got %+v", r)
	}
}
