package intake

import (
	"cmp"
	"fmt"
	"slices"
)

// comparableRow can be split into its line and what it says.
type comparableRow[Row any] interface {
	comparable
	split() (line int, content Row)
}

// settleRepeats keeps the first of the rows that share a key if they all agree.
// Otherwise it refuses them all: nothing tells which one is right.
func settleRepeats[Row comparableRow[Row]](file *File[Row], keys []string, noun string) {
	type group struct {
		content          Row
		first, differing int
	}
	groups := map[string]*group{}
	for i, row := range file.Rows {
		line, content := row.split()
		if g := groups[keys[i]]; g == nil {
			groups[keys[i]] = &group{content: content, first: line}
		} else if content != g.content && g.differing == 0 {
			g.differing = line
		}
	}
	var kept []Row
	for i, row := range file.Rows {
		line, content := row.split()
		switch g := groups[keys[i]]; {
		case g.differing != 0:
			other := g.first
			if content == g.content {
				other = g.differing
			}
			file.Refusals = append(file.Refusals, Refusal{
				Line: line, Cause: fmt.Sprintf("lines %d and %d are the same %s, but differ; keep one", min(line, other), max(line, other), noun),
			})
		case line == g.first:
			kept = append(kept, row)
		default:
			file.Repeats = append(file.Repeats, Repeat{Line: line, First: g.first})
		}
	}
	file.Rows = kept
	slices.SortFunc(file.Refusals, func(a, b Refusal) int { return cmp.Compare(a.Line, b.Line) })
}
