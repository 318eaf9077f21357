package audit

import (
	"errors"
	"fmt"

	"golang.org/x/mod/sumdb/tlog"
)

// ErrDiverged means that a log does not contain one it should have grown from.
var ErrDiverged = errors.New("the audit log does not extend an earlier checkpoint")

// Hashes fetches the [Leaf.Hashes] of a stored entry. Its methods fetch
// O(log n) entries, and wrap its errors.
type Hashes func(seq int64) ([]byte, error)

// Checkpoint returns the root of the first size entries.
func (h Hashes) Checkpoint(size int64) (Checkpoint, error) {
	if err := checkSize(size); err != nil {
		return Checkpoint{}, err
	}
	root, err := tlog.TreeHash(size, tlog.HashReaderFunc(h.read))
	if err != nil {
		return Checkpoint{}, err
	}
	return Checkpoint{Size: size, Root: root}, nil
}

// Extends checks that the log of newer starts with the log of older. It
// returns [ErrDiverged] when it does not, as when newer is shorter.
func (h Hashes) Extends(older, newer Checkpoint) error {
	if err := errors.Join(checkSize(older.Size), checkSize(newer.Size)); err != nil {
		return err
	}
	if newer.Size < older.Size {
		return fmt.Errorf("%w: its size fell from %d to %d", ErrDiverged, older.Size, newer.Size)
	}
	if older.Size == 0 {
		if older.Root != emptyRoot {
			return ErrDiverged
		}
		return nil
	}
	proof, err := tlog.ProveTree(newer.Size, older.Size, tlog.HashReaderFunc(h.read))
	if err != nil {
		return err
	}
	if tlog.CheckTree(proof, newer.Size, newer.Root, older.Size, older.Root) != nil {
		return fmt.Errorf("%w: it differs at or before entry %d", ErrDiverged, older.Size)
	}
	return nil
}

// Proof shows that one entry is in a log, without disclosing the others.
type Proof struct {
	// Hashes is the RFC 6962 audit path, from the leaf upwards.
	Hashes [][]byte `json:"hashes"`
}

// Prove returns the proof that entry seq is in the log of c.
func (h Hashes) Prove(seq int64, c Checkpoint) (Proof, error) {
	if err := c.covers(seq); err != nil {
		return Proof{}, err
	}
	path, err := tlog.ProveRecord(c.Size, seq-1, tlog.HashReaderFunc(h.read))
	if err != nil {
		return Proof{}, err
	}
	p := Proof{Hashes: make([][]byte, len(path))}
	for i := range path {
		p.Hashes[i] = path[i][:]
	}
	return p, nil
}

// Check returns nil when entry, the exact [Leaf.Bytes], is in the log of c at
// the position that its seq states.
func (p Proof) Check(entry []byte, c Checkpoint) error {
	seq := parseLink(entry).seq
	if seq == 0 {
		return errors.New("not an audit entry")
	}
	if err := c.covers(seq); err != nil {
		return err
	}
	path := make(tlog.RecordProof, len(p.Hashes))
	for i, hash := range p.Hashes {
		if len(hash) != tlog.HashSize {
			return errors.New("the proof is malformed")
		}
		path[i] = tlog.Hash(hash)
	}
	if tlog.CheckRecord(path, c.Size, c.Root, seq-1, tlog.RecordHash(entry)) != nil {
		return fmt.Errorf("the proof does not show entry %d to be in the checkpoint", seq)
	}
	return nil
}

// read finds each of tlog's hashes with the last entry of its subtree.
func (h Hashes) read(indexes []int64) ([]tlog.Hash, error) {
	hashes := make([]tlog.Hash, len(indexes))
	for i, index := range indexes {
		level, n := tlog.SplitStoredHashIndex(index)
		seq := (n + 1) << level
		stored, err := h(seq)
		if err != nil {
			return nil, fmt.Errorf("read the hashes of audit entry %d: %w", seq, err)
		}
		if len(stored) < (level+1)*tlog.HashSize {
			return nil, fmt.Errorf("the stored hashes of audit entry %d are incomplete", seq)
		}
		hashes[i] = tlog.Hash(stored[level*tlog.HashSize:])
	}
	return hashes, nil
}
