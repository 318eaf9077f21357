package audit

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"math/bits"

	"golang.org/x/mod/sumdb/tlog"
)

// maxHeight bounds the tree well below the sizes at which tlog's index
// arithmetic overflows.
const (
	maxHeight = 48
	maxSize   = 1<<maxHeight - 1
)

// emptyRoot is the root that RFC 6962 gives a tree with no leaves.
var emptyRoot = tlog.Hash(sha256.Sum256(nil))

// Tree is the right edge of the log: all that is needed to append to it.
// The zero value is the empty log. A Tree holds no pointers, so a copy is an
// independent snapshot.
type Tree struct {
	size int64
	last tlog.Hash // the newest leaf
	// edge[level] is the root of a complete subtree of 2^level leaves when
	// that bit of size is set, and zero otherwise.
	edge [maxHeight]tlog.Hash
}

// Leaf is an appended entry, ready to be stored.
type Leaf struct {
	Seq int64
	// Bytes is the entry as one line of JSON, without a line ending. It must
	// be stored and exported exactly as it is.
	Bytes []byte
	// Hashes is the leaf's hash followed by that of each subtree it completes,
	// as [tlog.StoredHashes] gives them. [Hashes] reads them back.
	Hashes []byte
}

// Size returns the number of entries.
func (t Tree) Size() int64 { return t.size }

// Append sets e's Seq and Prev, encodes it with its time in UTC and adds it to
// the tree. An entry over 1 MiB is refused. On error the tree is unchanged.
func (t *Tree) Append(e Entry) (Leaf, error) {
	if t.size == maxSize {
		return Leaf{}, errors.New("the audit log is full")
	}
	e.Seq, e.Prev, e.Time = t.size+1, "", e.Time.UTC()
	if t.size > 0 {
		e.Prev = hex.EncodeToString(t.last[:])
	}
	line, err := encodeLine(e)
	if err != nil {
		return Leaf{}, fmt.Errorf("encode audit entry: %w", err)
	}
	return Leaf{Seq: e.Seq, Bytes: line, Hashes: t.push(tlog.RecordHash(line), nil)}, nil
}

// push adds a leaf hash, and appends the hashes to store for it to stored.
func (t *Tree) push(h tlog.Hash, stored []byte) []byte {
	t.last = h
	stored = append(stored, h[:]...)
	level := 0
	for ; t.holds(level); level++ {
		h = tlog.NodeHash(t.edge[level], h)
		t.edge[level] = tlog.Hash{}
		stored = append(stored, h[:]...)
	}
	t.edge[level] = h
	t.size++
	return stored
}

func (t *Tree) holds(level int) bool { return t.size>>level&1 == 1 }

func (t *Tree) checkpoint() Checkpoint {
	if t.size == 0 {
		return Checkpoint{Root: emptyRoot}
	}
	lowest := bits.TrailingZeros64(uint64(t.size))
	root := t.edge[lowest]
	for level := lowest + 1; level < maxHeight; level++ {
		if t.holds(level) {
			root = tlog.NodeHash(t.edge[level], root)
		}
	}
	return Checkpoint{Size: t.size, Root: root}
}

// The stored form of a Tree is treeVersion, the size in eight big-endian
// bytes, the newest leaf hash, and the subtree roots from smallest to largest.
const (
	treeVersion = 1
	treeFixed   = 1 + 8 + tlog.HashSize
)

var errMalformedTree = errors.New("the stored audit tree is malformed")

// MarshalBinary returns the stored form of the tree.
func (t Tree) MarshalBinary() ([]byte, error) {
	data := binary.BigEndian.AppendUint64([]byte{treeVersion}, uint64(t.size))
	data = append(data, t.last[:]...)
	for level := range maxHeight {
		if t.holds(level) {
			data = append(data, t.edge[level][:]...)
		}
	}
	return data, nil
}

// UnmarshalBinary replaces t with a stored tree. Empty data is the empty log.
func (t *Tree) UnmarshalBinary(data []byte) error {
	if len(data) == 0 {
		*t = Tree{}
		return nil
	}
	if len(data) < treeFixed || data[0] != treeVersion {
		return errMalformedTree
	}
	size, hashes := binary.BigEndian.Uint64(data[1:]), data[treeFixed:]
	if size > maxSize || len(hashes) != bits.OnesCount64(size)*tlog.HashSize {
		return errMalformedTree
	}
	*t = Tree{size: int64(size), last: tlog.Hash(data[treeFixed-tlog.HashSize:])}
	for level := range maxHeight {
		if t.holds(level) {
			t.edge[level], hashes = tlog.Hash(hashes), hashes[tlog.HashSize:]
		}
	}
	return nil
}
