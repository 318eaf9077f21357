package audit

import (
	"cmp"
	"encoding/hex"
	"fmt"
	"slices"

	"golang.org/x/mod/sumdb/tlog"
)

// diagnosis finds the simplest account of how a chain came to be in several
// runs. Each step sets aside what it has explained, so that one act of
// tampering gives one fault.
type diagnosis struct {
	chain  *chain
	runs   []run // in file order
	faults []Fault
}

func diagnose(c *chain) []Fault {
	d := diagnosis{chain: c, runs: slices.Clone(c.runs)}
	d.identifyDisguised()
	d.removeStrayLines()
	d.removePastCheckpoint()
	d.removeRepeats()
	d.findEdited()
	d.findMissing()
	d.findMoved()
	return d.faults
}

func (d *diagnosis) add(kind FaultKind, seq int64, detail string) {
	d.faults = append(d.faults, Fault{Kind: kind, Seq: seq, Detail: detail})
}

// identifyDisguised recognises an entry whose seq was changed or destroyed: it
// stands alone in the place of an entry that is nowhere else.
func (d *diagnosis) identifyDisguised() {
	place := int64(1)
	for i := range d.runs {
		r := &d.runs[i]
		if (r.first == 0 || r.length() == 1 && d.resumesAt(i+1) == place+1) && d.isMissing(place) {
			r.first, r.last, r.edited = place, place, true
		}
		if r.first != 0 {
			place = r.last + 1
		}
	}
}

// resumesAt returns the first seq of run i, where the end of the checkpoint
// stands for a run after the last.
func (d *diagnosis) resumesAt(i int) int64 {
	switch {
	case i < len(d.runs):
		return d.runs[i].first
	case d.chain.signed != nil:
		return d.chain.signed.Size + 1
	}
	return 0
}

func (d *diagnosis) isMissing(seq int64) bool {
	if signed := d.chain.signed; signed != nil && seq > signed.Size {
		return false
	}
	return !slices.ContainsFunc(d.runs, func(r run) bool { return r.first <= seq && seq <= r.last })
}

// removeStrayLines drops what is not an entry, with one fault for each block
// of such lines. After an edited entry they are the rest of it, split by a
// line break.
func (d *diagnosis) removeStrayLines() {
	for i, r := range d.runs {
		if r.first == 0 && (i == 0 || d.runs[i-1].first != 0 && !d.endsEdited(d.runs[i-1])) {
			d.add(Added, 0, fmt.Sprintf("line %d is not an entry", r.line))
		}
	}
	d.runs = slices.DeleteFunc(d.runs, func(r run) bool { return r.first == 0 })
}

func (d *diagnosis) removePastCheckpoint() {
	if d.chain.signed == nil {
		return
	}
	size := d.chain.signed.Size
	for i, r := range d.runs {
		if r.last > size {
			first := max(r.first, size+1)
			d.add(Added, first, fmt.Sprintf("%s past the checkpoint, which ends at %d", entriesAre(first, r.last), size))
			d.runs[i].last = size
		}
	}
	d.runs = slices.DeleteFunc(d.runs, func(r run) bool { return r.first > size })
}

// removeRepeats takes the longer of two overlapping runs for the original.
func (d *diagnosis) removeRepeats() {
	slices.SortStableFunc(d.runs, func(a, b run) int { return cmp.Compare(b.length(), a.length()) })
	var originals []run
	for _, r := range d.runs {
		var repeated int64
		for _, o := range originals {
			if first, last := max(r.first, o.first), min(r.last, o.last); first <= last {
				d.add(Added, first, entriesAre(first, last)+" in the file more than once")
				repeated += last - first + 1
			}
		}
		if repeated < r.length() {
			originals = append(originals, r)
		}
	}
	slices.SortFunc(originals, func(a, b run) int { return cmp.Compare(a.line, b.line) })
	d.runs = originals
}

func (d *diagnosis) findEdited() {
	for i, r := range d.runs {
		prevEdited := r.first == 1 && r.prev != "" || r.relinkedRoot && r.relinked != r.hash && r.length() == 1
		if next, ok := d.successor(r); ok && r.length() == 1 && !next.follows(r.hash) {
			prevEdited = prevEdited || next.follows(r.relinked)
		}
		d.runs[i].edited = r.edited || prevEdited
	}
	for _, r := range d.runs {
		if r.edited {
			d.add(Edited, r.first, fmt.Sprintf("entry %d, on line %d, was edited", r.first, r.line))
		}
		if d.endsEdited(r) && (!r.edited || r.length() > 1) {
			d.add(Edited, r.last, fmt.Sprintf("entry %d, on line %d, does not have the hash that the next entry records", r.last, r.line+r.length()-1))
		}
	}
}

// endsEdited reports whether the last entry of r is known to be edited. An
// edited successor is no witness to that.
func (d *diagnosis) endsEdited(r run) bool {
	next, ok := d.successor(r)
	return r.edited && r.length() == 1 || ok && !next.edited && !next.follows(r.hash)
}

func (d *diagnosis) successor(r run) (run, bool) {
	i := slices.IndexFunc(d.runs, func(next run) bool { return next.first == r.last+1 })
	if i < 0 {
		return run{}, false
	}
	return d.runs[i], true
}

func (r run) follows(h tlog.Hash) bool { return r.prev == hex.EncodeToString(h[:]) }

func (d *diagnosis) findMissing() {
	bySeq := slices.SortedFunc(slices.Values(d.runs), func(a, b run) int { return cmp.Compare(a.first, b.first) })
	next := int64(1)
	for _, r := range bySeq {
		if next < r.first && r.first <= d.chain.horizon {
			d.add(Dropped, next, entriesAre(next, r.first-1)+" missing")
		}
		next = max(next, r.last+1)
	}
	switch signed := d.chain.signed; {
	case signed == nil || d.chain.horizon != noHorizon:
	case next <= signed.Size:
		d.add(CutShort, next, "the file ends early: "+entriesAre(next, signed.Size)+" missing")
	case d.chain.torn:
		d.add(Added, 0, "the last line is not an entry")
	}
}

// findMoved leaves as many entries as possible in ascending order, and reports
// the rest.
func (d *diagnosis) findMoved() {
	// weight[i] is that of the heaviest ascending series that ends in run i,
	// and before[i] the run before i in that series.
	weight, before := make([]int64, len(d.runs)), make([]int, len(d.runs))
	end := -1
	for i, r := range d.runs {
		before[i] = -1
		for j, earlier := range d.runs[:i] {
			if earlier.first < r.first && weight[j] > weight[i] {
				weight[i], before[i] = weight[j], j
			}
		}
		weight[i] += 2 * r.length()
		if r.line == r.first+1 { // in a tie, spare the run that is still on its own line
			weight[i]++
		}
		if end < 0 || weight[i] > weight[end] {
			end = i
		}
	}
	for i, r := range slices.Backward(d.runs) {
		if i == end {
			end = before[i]
			continue
		}
		d.add(Reordered, r.first, fmt.Sprintf("%s out of order, at line %d", entriesAre(r.first, r.last), r.line))
	}
}

func entriesAre(first, last int64) string {
	if first == last {
		return fmt.Sprintf("entry %d is", first)
	}
	return fmt.Sprintf("entries %d to %d are", first, last)
}
