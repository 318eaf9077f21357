package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/pinward/pinward/cmd/internal/client"
	"github.com/pinward/pinward/cmd/internal/terminal"
)

// reply is the result of a call, both decoded and as the server sent it.
type reply[T any] struct {
	value T
	raw   json.RawMessage
	err   error
}

// response is what the generated client's WithResponse methods return.
type response interface {
	GetBody() []byte
	StatusCode() int
}

// read takes the results of such a method.
func read[T any](resp response, err error) (r reply[T]) {
	if _, ok := errors.AsType[*failure](err); ok {
		return reply[T]{err: err}
	}
	if err != nil {
		return reply[T]{err: unreachable("the server's reply is broken", err)}
	}
	if r.raw = resp.GetBody(); json.Unmarshal(r.raw, &r.value) != nil {
		r.err = notPinward(resp.StatusCode())
	}
	return r
}

// show prints the reply as a card, or with --json as it came.
func (r reply[T]) show(s *session, card func(T) terminal.Card) error {
	switch {
	case r.err != nil:
		return r.err
	case s.json:
		return writeJSON(s.term.Out, r.raw)
	}
	return s.term.Card(card(r.value))
}

// showKey prints a key alone on its line, for a script to capture.
func (s *session) showKey(r reply[client.Key]) error {
	if r.err != nil || s.json {
		return r.show(s, nil)
	}
	return s.term.Line(r.value.Key)
}

func writeJSON(w io.Writer, raw []byte) error {
	_, err := fmt.Fprintf(w, "%s\n", bytes.TrimSpace(raw))
	return err
}

const maxPage = 1000

// page is any list of the API.
type page struct {
	Items      []json.RawMessage `json:"items"`
	NextCursor string            `json:"next_cursor"`
}

// span is the part of a list that a command asks for.
type span struct {
	limit  uint // 0 is all
	cursor string
}

func spanFlags(cmd *cobra.Command, limit uint) *span {
	var sp span
	cmd.Flags().UintVar(&sp.limit, "limit", limit, "the most items to show; 0 is all")
	cmd.Flags().StringVar(&sp.cursor, "cursor", "", "go on from where a limited list ended")
	return &sp
}

// list is the items of several pages.
type list[T any] struct {
	page
	values []T
	err    error
}

// readList follows pages until it has the whole span.
func readList[T any](sp span, get func(limit int, cursor string) (response, error)) list[T] {
	l := list[T]{page: page{Items: []json.RawMessage{}, NextCursor: sp.cursor}}
	for {
		size := uint(maxPage)
		if sp.limit > 0 {
			size = min(size, sp.limit-uint(len(l.Items)))
		}
		r := read[page](get(int(size), l.NextCursor))
		if r.err != nil {
			return list[T]{err: r.err}
		}
		for _, item := range r.value.Items {
			var value T
			if err := json.Unmarshal(item, &value); err != nil {
				return list[T]{err: fmt.Errorf("read the server's list: %w", err)}
			}
			l.Items, l.values = append(l.Items, item), append(l.values, value)
		}
		l.NextCursor = r.value.NextCursor
		if l.NextCursor == "" || sp.limit > 0 && uint(len(l.Items)) >= sp.limit {
			return l
		}
	}
}

func (l list[T]) reversed() list[T] {
	slices.Reverse(l.Items)
	slices.Reverse(l.values)
	return l
}

// table says how a list looks to people.
type table[T any] struct {
	headings []string
	row      func(T) []terminal.Text
	// none is said in place of an empty table.
	none string
}

// show prints the list as a table, or with --json as one page.
func (l list[T]) show(s *session, t table[T]) error {
	switch {
	case l.err != nil:
		return l.err
	case s.json:
		out := json.NewEncoder(s.term.Out)
		out.SetEscapeHTML(false)
		return out.Encode(l.page)
	case len(l.values) == 0:
		s.term.Note(t.none)
		return nil
	}
	rows := make([][]terminal.Text, len(l.values))
	for i, value := range l.values {
		rows[i] = t.row(value)
	}
	err := s.term.Table(t.headings, rows)
	if l.NextCursor != "" {
		s.term.Note("There are more: raise --limit, or add --cursor=" + terminal.Quote(l.NextCursor))
	}
	return err
}
