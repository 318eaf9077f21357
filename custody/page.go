package custody

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"strings"

	"github.com/pinward/pinward/custody/internal/database"
)

const (
	defaultLimit = 100
	maxLimit     = 1000
)

// Paging asks for one page of a list.
type Paging struct {
	// Limit is 100 by default, and 1,000 at most.
	Limit int
	// Cursor is the NextCursor of the page before.
	Cursor string
}

// Page is part of a list. NextCursor is empty on the last one.
type Page[T any] struct {
	Items      []T    `json:"items"`
	NextCursor string `json:"next_cursor"`
}

func (p Paging) limit() (int, error) {
	if p.Limit < 0 || p.Limit > maxLimit {
		return 0, invalid("limit", fmt.Sprintf("must be between 1 and %d", maxLimit))
	}
	return cmp.Or(p.Limit, defaultLimit), nil
}

// cursorMark lets a list tell its cursors from a typing error, which would
// otherwise skip rows in silence.
const cursorMark = "after:"

func cursorAt(key string) string {
	return base64.RawURLEncoding.EncodeToString([]byte(cursorMark + key))
}

// start returns the key after which the page begins, or "" for the first.
func (p Paging) start() (string, error) {
	decoded, err := base64.RawURLEncoding.DecodeString(p.Cursor)
	key, marked := strings.CutPrefix(string(decoded), cursorMark)
	if p.Cursor != "" && (err != nil || !marked || checkText("cursor", key, maxReason) != nil) {
		return "", badCursor()
	}
	return key, nil
}

func badCursor() *Problem { return invalid("cursor", "is not one that this list gave out") }

// listing is a query that is read a page at a time, in the order of one text
// column. A page costs the same however deep into the list it is.
type listing[T any] struct {
	table       database.Table[T]
	filter      database.Filter
	column      string
	key         func(*T) string
	newestFirst bool
	// keep, if set, drops the rows that SQL cannot, such as those that the
	// policy hides.
	keep func(*T) (bool, error)
}

func (l listing[T]) page(db database.Session, p Paging) (Page[*T], error) {
	page := Page[*T]{Items: []*T{}}
	limit, err := p.limit()
	if err != nil {
		return page, err
	}
	cursor, err := p.start()
	if err != nil {
		return page, err
	}
	for batch := limit + 1; ; batch = maxLimit + 1 {
		rows, err := l.after(db, cursor, batch)
		if err != nil {
			return page, err
		}
		for _, row := range rows {
			cursor = l.key(row)
			if l.keep != nil {
				if keep, err := l.keep(row); err != nil {
					return page, err
				} else if !keep {
					continue
				}
			}
			if len(page.Items) == limit {
				page.NextCursor = cursorAt(l.key(page.Items[limit-1]))
				return page, nil
			}
			page.Items = append(page.Items, row)
		}
		if len(rows) < batch {
			return page, nil
		}
	}
}

func (l listing[T]) after(db database.Session, cursor string, n int) ([]*T, error) {
	beyond, order := " > %s", ""
	if l.newestFirst {
		beyond, order = " < %s", " DESC"
	}
	if cursor != "" {
		l.filter.And(l.column+beyond, cursor)
	}
	clause, args := l.filter.Limit(l.column+order, n)
	return l.table.List(db, clause, args...)
}

// show turns a page of rows into a page for the caller.
func show[Row, T any](rows Page[Row], describe func(Row) T) Page[T] {
	page := Page[T]{Items: make([]T, len(rows.Items)), NextCursor: rows.NextCursor}
	for i, row := range rows.Items {
		page.Items[i] = describe(row)
	}
	return page
}

// showEach is show for a description that can fail.
func showEach[Row, T any](rows Page[Row], describe func(Row) (T, error)) (page Page[T], err error) {
	page = show(rows, func(row Row) (item T) {
		if err == nil {
			item, err = describe(row)
		}
		return item
	})
	return page, err
}
