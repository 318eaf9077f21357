package audit

import (
	"bytes"
	"encoding/hex"
	"errors"
	"io"
	"math"

	"golang.org/x/mod/sumdb/tlog"
)

// maxRuns bounds the memory that a badly damaged export can take. It is enough
// to name more faults than a report holds.
const maxRuns = 10 * maxFaults

// run is a stretch of lines in which each entry follows from the one before.
// A sound export is a single run; faults are read from the way several meet.
type run struct {
	line        int64     // where it starts in the file
	first, last int64     // seqs; both 0 for a line that is not an entry
	prev        string    // as the first entry states it
	hash        tlog.Hash // of the last entry

	// relinked is the hash that the first entry would have if its seq and prev
	// followed from the line before. When the log vouches for that hash, those
	// members were edited and the line before is innocent.
	relinked     tlog.Hash
	relinkedRoot bool // the signed root vouches for relinked
	edited       bool // the first entry is known to be edited
}

func (r run) length() int64 { return r.last - r.first + 1 }

// chain condenses the lines of an export into a tree and a list of runs.
type chain struct {
	signed *Checkpoint // nil without a header that verifies
	tree   Tree
	roots  map[int64]Checkpoint // at each watched size
	runs   []run
	torn   bool // the file ends in the middle of a line
	// horizon is the lowest seq read after runs filled up. From there on, an
	// entry that is in no run may still be in the file.
	horizon int64

	seq     int64  // of the line before
	hash    []byte // of the line before, in hex
	scratch []byte
}

const noHorizon = math.MaxInt64

func newChain() *chain {
	return &chain{roots: map[int64]Checkpoint{}, horizon: noHorizon}
}

// watch asks for the root at size to be kept. It comes before the first line.
func (c *chain) watch(size int64) { c.roots[size] = c.tree.checkpoint() }

// contains reports whether the lines start with those of a watched checkpoint.
func (c *chain) contains(cp Checkpoint) bool { return c.roots[cp.Size] == cp }

// unbroken returns how many lines chain properly from entry 1.
func (c *chain) unbroken() int64 {
	if len(c.runs) == 0 || c.runs[0].first != 1 {
		return 0
	}
	return c.runs[0].last
}

// read adds the remaining lines, except blank ones at the very end.
func (c *chain) read(lines *lineReader) error {
	var blanks int64
	for {
		line, torn, err := lines.next()
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case torn:
			c.torn = true
		case len(line) == 0:
			blanks++
		default:
			for ; blanks > 0; blanks-- {
				c.add(nil, lines.number-blanks)
			}
			c.add(line, lines.number)
		}
	}
}

func (c *chain) add(line []byte, number int64) {
	l, hash := parseLink(line), tlog.RecordHash(line)
	follows := c.seq > 0 && l.seq == c.seq+1 && bytes.Equal(l.prev, c.hash)
	switch {
	case follows && c.horizon == noHorizon:
		r := &c.runs[len(c.runs)-1]
		r.last, r.hash = l.seq, hash
	case len(c.runs) < maxRuns:
		c.startRun(l, hash, number)
	default:
		c.horizon = min(c.horizon, l.seq)
	}
	c.seq, c.hash = l.seq, hex.AppendEncode(c.hash[:0], hash[:])
	c.scratch = c.tree.push(hash, c.scratch[:0])
	if _, watched := c.roots[c.tree.size]; watched {
		c.roots[c.tree.size] = c.tree.checkpoint()
	}
}

func (c *chain) startRun(l link, hash tlog.Hash, number int64) {
	r := run{line: number, first: l.seq, last: l.seq, prev: string(l.prev), hash: hash}
	r.relinked = tlog.RecordHash(link{seq: c.seq + 1, prev: c.hash, rest: l.rest}.line())
	if c.signed != nil {
		tree := c.tree
		tree.push(r.relinked, nil)
		r.relinkedRoot = tree.checkpoint() == *c.signed
	}
	c.runs = append(c.runs, r)
}
