// Package audit defines Pinward's tamper-evident log and verifies exports of
// it, and the [Evidence] of access reviews, offline.
//
// An entry is one line of JSON whose bytes never change. The lines are the
// leaves of an RFC 6962 Merkle tree, and a signed [Checkpoint] commits to all
// of them. The package stores nothing: the caller keeps each [Leaf] and the
// [Tree].
package audit

import (
	"bytes"
	"encoding/json"
	"fmt"
	"time"
)

// Outcome says how an action ended.
type Outcome string

// The outcomes of an action.
const (
	Succeeded Outcome = "succeeded" // it was done
	Started   Outcome = "started"   // it was accepted, and goes on in the background
	Denied    Outcome = "denied"    // the policy or a safeguard said no
	Refused   Outcome = "refused"   // the request was bad, or the state did not allow it
	Failed    Outcome = "failed"    // it was allowed, but did not work
)

// Entry records one action. It must never hold a PIN or a token.
//
// Seq and Prev stay the first two members: [Verify] reads them by position.
type Entry struct {
	// Seq counts from 1, without gaps.
	Seq int64 `json:"seq"`
	// Prev is the leaf hash of the entry before, in hex, or empty for the
	// first. The root proves that something changed; Prev shows where.
	Prev    string    `json:"prev"`
	Time    time.Time `json:"time"`
	Actor   string    `json:"actor"`
	Action  string    `json:"action"`
	Outcome Outcome   `json:"outcome"`

	Number string `json:"number,omitempty"`
	// Versions identifies the PIN versions concerned.
	Versions []string `json:"versions,omitempty"`
	Reason   string   `json:"reason,omitempty"`
	// Code is the problem code of an action that did not succeed.
	Code   string `json:"code,omitempty"`
	Detail string `json:"detail,omitempty"`
	// Target is the connection, person, handover or review acted on.
	Target     string `json:"target,omitempty"`
	Operation  string `json:"operation,omitempty"`
	OnBehalfOf string `json:"on_behalf_of,omitempty"`
	BreakGlass bool   `json:"break_glass,omitempty"`
	RequestID  string `json:"request_id,omitempty"`
	Source     string `json:"source,omitempty"`
}

// maxLine bounds a line of an export, not counting its line ending. Writing
// and reading share it, so nothing is logged that could not be verified.
const maxLine = 1 << 20

var errLineTooLong = fmt.Errorf("longer than the limit of %d MiB", maxLine>>20)

// encodeLine returns v as one line of JSON, without a line ending.
func encodeLine[T Entry | header](v T) ([]byte, error) {
	var buf bytes.Buffer
	enc := json.NewEncoder(&buf)
	enc.SetEscapeHTML(false) // so that grep finds a reason as it was typed
	if err := enc.Encode(v); err != nil {
		return nil, err
	}
	line := bytes.TrimSuffix(buf.Bytes(), []byte("\n"))
	if len(line) > maxLine {
		return nil, errLineTooLong
	}
	return line, nil
}

// link is an entry cut into the members that chain it and everything else.
type link struct {
	seq  int64
	prev []byte
	rest []byte // from the quote that closes prev
}

const (
	seqPrefix  = `{"seq":`
	prevPrefix = `,"prev":"`
)

// parseLink reads the fixed start of an entry, at a fraction of the cost of
// decoding it. The seq of the result is 0 when line does not start that way.
func parseLink(line []byte) link {
	const maxDigits, hexHash = 18, 64

	line, ok := bytes.CutPrefix(line, []byte(seqPrefix))
	if !ok {
		return link{}
	}
	var seq int64
	n := 0
	for ; n < min(len(line), maxDigits) && '0' <= line[n] && line[n] <= '9'; n++ {
		seq = seq*10 + int64(line[n]-'0')
	}
	line, ok = bytes.CutPrefix(line[n:], []byte(prevPrefix))
	end := bytes.IndexByte(line, '"')
	if !ok || end != 0 && end != hexHash || !bytes.HasPrefix(line[end:], []byte(`",`)) {
		return link{}
	}
	return link{seq: seq, prev: line[:end], rest: line[end:]}
}

// line is the inverse of parseLink.
func (l link) line() []byte {
	return fmt.Appendf(nil, "%s%d%s%s%s", seqPrefix, l.seq, prevPrefix, l.prev, l.rest)
}
