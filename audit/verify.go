package audit

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"

	"golang.org/x/mod/sumdb/note"
)

// VerifyOptions says what an export is checked against.
type VerifyOptions struct {
	// Key is the log's public key.
	Key string
	// Checkpoints are signed checkpoints kept from earlier, whose entries the
	// export must also contain. They expose a log that was rewound, or
	// rewritten by someone who holds the signing key.
	Checkpoints []string
}

// Report is the result of [Verify]. The export is sound when Faults is empty.
type Report struct {
	// Entries counts the whole lines after the header.
	Entries int64 `json:"entries"`
	// CheckpointSize is 0 when the header's signature does not hold.
	CheckpointSize int64 `json:"checkpoint_size"`
	// Faults is never nil, and holds at most 100.
	Faults []Fault `json:"faults"`
}

// Fault is one thing wrong with an export.
type Fault struct {
	Kind FaultKind `json:"kind"`
	// Seq is the first entry concerned, when there is one.
	Seq int64 `json:"seq,omitempty"`
	// File is the file concerned, in an archive of evidence.
	File string `json:"file,omitempty"`
	// Detail is a sentence for people. It quotes nothing from the input but File.
	Detail string `json:"detail"`
}

// FaultKind says what happened to an export.
type FaultKind string

// The kinds of fault.
const (
	Edited    FaultKind = "edited"    // an entry's bytes changed
	Dropped   FaultKind = "dropped"   // entries are missing, and later ones are not
	Reordered FaultKind = "reordered" // entries are out of place
	CutShort  FaultKind = "cut_short" // the file ends before the checkpoint does
	Added     FaultKind = "added"     // lines are past the checkpoint, repeated, or not entries
	Signature FaultKind = "signature" // a checkpoint is missing, forged or signed with another key
	Diverged  FaultKind = "diverged"  // the entries are not those that a checkpoint commits to
)

const maxFaults = 100

// Verify checks an export in one pass and in constant memory. Tampering is
// reported as faults. An error means that the key is malformed, or that r is
// unreadable, is not an export, or has a line over 1 MiB.
func Verify(r io.Reader, o VerifyOptions) (Report, error) {
	key, err := parseKey(o.Key)
	if err != nil {
		return Report{}, err
	}
	v := verifier{chain: newChain(), faults: []Fault{}}
	v.openEarlier(o.Checkpoints, key)
	lines := newLineReader(r)
	if err := v.readHeader(lines, key); err != nil {
		return Report{}, err
	}
	if err := v.chain.read(lines); err != nil {
		return Report{}, err
	}
	v.faults = append(v.faults, diagnose(v.chain)...)
	v.compareCheckpoints()
	return v.report(), nil
}

type verifier struct {
	chain   *chain
	earlier []Checkpoint
	faults  []Fault
}

func (v *verifier) add(kind FaultKind, seq int64, detail string) {
	v.faults = append(v.faults, Fault{Kind: kind, Seq: seq, Detail: detail})
}

func (v *verifier) openEarlier(signed []string, key note.Verifier) {
	for i, s := range signed {
		c, err := openCheckpoint(s, key)
		if err != nil {
			v.add(Signature, 0, fmt.Sprintf("earlier checkpoint %d: %v", i+1, err))
			continue
		}
		v.earlier = append(v.earlier, c)
		v.chain.watch(c.Size)
	}
}

// readHeader takes nothing from a header that does not verify: a forged size
// would only produce false faults.
func (v *verifier) readHeader(lines *lineReader, key note.Verifier) error {
	line, _, err := lines.next()
	if errors.Is(err, io.EOF) {
		return errors.New("not an audit export: it is empty")
	}
	if err != nil {
		return err
	}
	if parseLink(line).seq != 0 {
		v.add(Signature, 0, "the header is missing, so no signature covers the entries")
		v.chain.add(line, lines.number)
		return nil
	}
	c, err := openHeader(line, key)
	switch {
	case errors.Is(err, errNotExport):
		return err
	case err != nil:
		v.add(Signature, 0, err.Error())
	default:
		v.chain.signed = &c
		v.chain.watch(c.Size)
	}
	return nil
}

// compareCheckpoints reports the mismatches that a broken chain does not
// already explain.
func (v *verifier) compareCheckpoints() {
	signed, rewritten := v.chain.signed, false
	for _, c := range v.earlier {
		switch {
		case signed != nil && c == *signed:
		case signed != nil && c.Size > signed.Size:
			v.add(Diverged, 0, fmt.Sprintf("the log was rewound: it ends at entry %d, and an earlier checkpoint reaches %d", signed.Size, c.Size))
		case v.contradicts(c):
			rewritten = true
			v.add(Diverged, 0, fmt.Sprintf("the log was rewritten: it differs from an earlier checkpoint at or before entry %d", c.Size))
		}
	}
	// No later entry vouches for the last one, so an edit to it looks the same
	// as a chain recomputed from any point.
	if signed != nil && !rewritten && v.contradicts(*signed) {
		v.add(Edited, signed.Size, fmt.Sprintf("the root differs from the checkpoint: either entry %d was edited, or an earlier one was and the chain was recomputed", signed.Size))
	}
	// The verdict rests on the roots alone, whatever the diagnosis missed.
	if len(v.faults) == 0 && !v.proven() {
		v.add(Diverged, 0, "the entries do not match the checkpoints")
	}
}

// contradicts reports whether the chain is unbroken as far as c, and yet has
// another root.
func (v *verifier) contradicts(c Checkpoint) bool {
	explained := slices.ContainsFunc(v.faults, func(f Fault) bool { return f.Kind == Edited && f.Seq <= c.Size })
	return !explained && c.Size <= v.chain.unbroken() && !v.chain.contains(c)
}

func (v *verifier) proven() bool {
	c := v.chain
	return c.signed != nil && c.tree.checkpoint() == *c.signed && !c.torn &&
		!slices.ContainsFunc(v.earlier, func(e Checkpoint) bool { return !c.contains(e) })
}

func (v *verifier) report() Report {
	slices.SortStableFunc(v.faults, func(a, b Fault) int { return cmp.Compare(a.Seq, b.Seq) })
	r := Report{Entries: v.chain.tree.size, Faults: v.faults[:min(len(v.faults), maxFaults)]}
	if v.chain.signed != nil {
		r.CheckpointSize = v.chain.signed.Size
	}
	return r
}
