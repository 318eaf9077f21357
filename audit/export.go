package audit

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"golang.org/x/mod/sumdb/note"
)

const (
	exportFormat  = "pinward-audit/1"
	byteOrderMark = "\uFEFF"
)

var errNotExport = errors.New("not an audit export: the first line is not a " + exportFormat + " header in UTF-8")

// header is the first line of an export.
type header struct {
	Format     string `json:"format"`
	Checkpoint string `json:"checkpoint"`
}

// WriteHeader starts an export. The caller follows it with the [Leaf.Bytes] of
// each entry from 1 to the checkpoint's size, and a newline after each.
func WriteHeader(w io.Writer, signedCheckpoint string) error {
	line, err := encodeLine(header{Format: exportFormat, Checkpoint: signedCheckpoint})
	if err != nil {
		return fmt.Errorf("encode export header: %w", err)
	}
	_, err = w.Write(append(line, '\n'))
	return err
}

// ReadHeader returns the signed checkpoint that begins an export, and the number
// of entries that it claims. It checks no signature, and may read past the header.
func ReadHeader(r io.Reader) (signedCheckpoint string, size int64, err error) {
	line, _, err := newLineReader(r).next()
	if err != nil && !errors.Is(err, io.EOF) {
		return "", 0, err
	}
	var h header
	if json.Unmarshal(line, &h) != nil || h.Format != exportFormat {
		return "", 0, errNotExport
	}
	origin, _, _ := strings.Cut(h.Checkpoint, "\n")
	c, err := parseCheckpoint(h.Checkpoint, origin)
	return h.Checkpoint, c.Size, err
}

// openHeader returns the checkpoint in a header. No signature covers the rest
// of the line, so it must be exactly what WriteHeader writes.
func openHeader(line []byte, key note.Verifier) (Checkpoint, error) {
	var h header
	if json.Unmarshal(line, &h) != nil || h.Format != exportFormat {
		return Checkpoint{}, errNotExport
	}
	if written, err := encodeLine(h); err != nil || !bytes.Equal(written, line) {
		return Checkpoint{}, errors.New("the header was altered")
	}
	return openCheckpoint(h.Checkpoint, key)
}

// lineReader reads an export, undoing what Windows does to text files.
type lineReader struct {
	r      *bufio.Reader
	number int64 // of the line last read
}

func newLineReader(r io.Reader) *lineReader {
	return &lineReader{r: bufio.NewReaderSize(r, len(byteOrderMark)+maxLine+len("\r\n"))}
}

// next returns a line that is valid until the next call, or io.EOF. The line
// is torn when the input ends in the middle of it.
func (l *lineReader) next() (line []byte, torn bool, err error) {
	line, err = l.r.ReadSlice('\n')
	atEnd := errors.Is(err, io.EOF)
	if atEnd && len(line) == 0 {
		return nil, false, io.EOF
	}
	if l.number++; l.number == 1 {
		line = bytes.TrimPrefix(line, []byte(byteOrderMark))
	}
	line = bytes.TrimSuffix(bytes.TrimSuffix(line, []byte("\n")), []byte("\r"))
	if len(line) > maxLine {
		return nil, false, fmt.Errorf("line %d is %w", l.number, errLineTooLong)
	}
	if err != nil && !atEnd {
		return nil, false, fmt.Errorf("read line %d: %w", l.number, err)
	}
	return line, atEnd && len(line) > 0 && !json.Valid(line), nil
}
