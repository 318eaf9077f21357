package terminal

import (
	"fmt"
	"strings"
)

const (
	barWidth  = 24
	eraseLine = "\r\x1b[K"
)

// Progress reports on Err how far long work has come: as a bar that redraws
// itself on a terminal, and elsewhere as a line whenever text changes.
func (t *Terminal) Progress(done, total int, text string) {
	switch text = Clean(text); {
	case isTerminal(t.Err):
		t.barShown = true
		fmt.Fprint(t.Err, eraseLine, bar(done, total), " ", text)
	case text != t.lastProgress:
		t.lastProgress = text
		t.Note(text)
	}
}

// EndProgress erases the bar, if one is shown.
func (t *Terminal) EndProgress() {
	if t.barShown {
		t.barShown = false
		fmt.Fprint(t.Err, eraseLine)
	}
}

func bar(done, total int) string {
	filled := min(max(barWidth*done/max(total, 1), 0), barWidth)
	return "[" + strings.Repeat("#", filled) + strings.Repeat(".", barWidth-filled) + "]"
}
