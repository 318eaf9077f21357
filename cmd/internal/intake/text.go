package intake

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

var separatorLine = regexp.MustCompile(`^(?i)"?sep=([,;|\t])`)

// readText reads CSV or TSV. Unless the first line names the separator, it is
// the one that gives the best header.
func readText(data []byte, l layout) (sheet, error) {
	data, _, err := transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), data)
	if err != nil || bytes.IndexByte(data, 0) >= 0 {
		return sheet{}, errors.New("the file is neither UTF-8 text nor an .xlsx workbook; save it as CSV UTF-8")
	}
	text := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(data))
	separators := ",;\t|"
	if match := separatorLine.FindStringSubmatch(text); match != nil {
		separators = match[1]
	}
	separator, best := rune(separators[0]), 0
	for _, candidate := range separators {
		if tooWide(text, candidate) {
			return sheet{}, errTooWide
		}
		// The wrong separator may fail early; the rows before that still count.
		top, _ := splitText(text, candidate, headerWindow)
		if _, score := l.findHeader(top); score > best {
			separator, best = candidate, score
		}
	}
	records, err := splitText(text, separator, maxRows+headerWindow+1)
	if err != nil {
		return sheet{}, err
	}
	s, err := l.sheet(records)
	s.delimited = true
	return s, err
}

// splitText returns up to limit records, and with an error those before it.
func splitText(text string, separator rune, limit int) ([]record, error) {
	r := csv.NewReader(strings.NewReader(text))
	r.Comma, r.FieldsPerRecord = separator, -1
	r.LazyQuotes = true // for ="012345"
	r.TrimLeadingSpace = separator != '\t'
	var records []record
	for len(records) < limit {
		start := r.InputOffset()
		cells, err := r.Read()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return records, err
		}
		line, _ := r.FieldPos(0)
		if swallowsRows(text[start:r.InputOffset()], cells) {
			return records, fmt.Errorf("line %d: a quotation mark opens a cell and does not close it", line)
		}
		more, err := appendRecord(records, line, cells)
		if err != nil {
			return records, err
		}
		records = more
	}
	return records, nil
}

// tooWide spots a line of millions of cells before the CSV reader holds them
// all. Its margin leaves room for separators inside quoted cells.
func tooWide(text string, separator rune) bool {
	for line := range strings.Lines(text) {
		if len(line) > 100*maxColumns && strings.Count(line, string(separator)) > 100*maxColumns {
			return true
		}
	}
	return false
}

// swallowsRows reports whether a cell spans lines without being properly
// quoted. Lazy quoting would hide the following rows in it.
func swallowsRows(source string, cells []string) bool {
	for _, cell := range cells {
		if strings.Contains(cell, "\n") && !strings.Contains(source, `"`+strings.ReplaceAll(cell, `"`, `""`)+`"`) {
			return true
		}
	}
	return false
}
