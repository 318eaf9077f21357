package database

import (
	"database/sql"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"
)

// Table maps the `db`-tagged fields of T to columns. Times are stored as
// microseconds; structs, pointers and lists as JSON. No column is ever NULL.
type Table[T any] struct {
	fields               [][]int
	read, insert, update string
}

// NewTable describes the table whose primary key is the given columns.
func NewTable[T any](name string, key ...string) Table[T] {
	var (
		t                             Table[T]
		columns, marks, sets, matches []string
	)
	for _, field := range reflect.VisibleFields(reflect.TypeFor[T]()) {
		column := field.Tag.Get("db")
		if column == "" {
			continue
		}
		t.fields = append(t.fields, field.Index)
		mark := fmt.Sprintf("$%d", len(t.fields))
		columns, marks = append(columns, column), append(marks, mark)
		if slices.Contains(key, column) {
			matches = append(matches, column+" = "+mark)
		} else {
			sets = append(sets, column+" = "+mark)
		}
	}
	list := strings.Join(columns, ", ")
	t.read = fmt.Sprintf("SELECT %s FROM %s ", list, name)
	t.insert = fmt.Sprintf("INSERT INTO %s (%s) VALUES (%s)", name, list, strings.Join(marks, ", "))
	t.update = fmt.Sprintf("UPDATE %s SET %s WHERE %s", name, strings.Join(sets, ", "), strings.Join(matches, " AND "))
	return t
}

// List returns the rows that a clause such as "WHERE owner = $1" selects.
func (t Table[T]) List(s Session, clause string, args ...any) ([]*T, error) {
	found := []*T{}
	err := s.Each(t.read+clause, args, func(rows *sql.Rows) error {
		row := new(T)
		found = append(found, row)
		cells := make([]any, len(t.fields))
		for i, index := range t.fields {
			cells[i] = scanner(reflect.ValueOf(row).Elem().FieldByIndex(index))
		}
		return rows.Scan(cells...)
	})
	return found, err
}

// Find returns the first row that the clause selects, or nil.
func (t Table[T]) Find(s Session, clause string, args ...any) (*T, error) {
	rows, err := t.List(s, clause, args...)
	if err != nil || len(rows) == 0 {
		return nil, err
	}
	return rows[0], nil
}

// Get is Find for a row that must exist.
func (t Table[T]) Get(s Session, clause string, args ...any) (*T, error) {
	row, err := t.Find(s, clause, args...)
	if err == nil && row == nil {
		err = fmt.Errorf("%T %s: %w", row, clause, sql.ErrNoRows)
	}
	return row, err
}

// Insert adds a row.
func (t Table[T]) Insert(s Session, row *T) error { return t.exec(s, t.insert, row) }

// Ensure adds a row unless its key is there already.
func (t Table[T]) Ensure(s Session, row *T) error {
	return t.exec(s, t.insert+" ON CONFLICT DO NOTHING", row)
}

// Update overwrites the row that has the same key.
func (t Table[T]) Update(s Session, row *T) error { return t.exec(s, t.update, row) }

func (t Table[T]) exec(s Session, statement string, row *T) (err error) {
	args := make([]any, len(t.fields))
	for i, index := range t.fields {
		if args[i], err = argument(reflect.ValueOf(row).Elem().FieldByIndex(index)); err != nil {
			return err
		}
	}
	return s.Exec(statement, args...)
}

func isJSON(t reflect.Type) bool {
	switch t.Kind() {
	case reflect.Struct:
		return t != reflect.TypeFor[time.Time]()
	case reflect.Slice:
		return t.Elem().Kind() != reflect.Uint8
	}
	return t.Kind() == reflect.Pointer
}

func argument(field reflect.Value) (any, error) {
	switch {
	case isJSON(field.Type()):
		text, err := json.Marshal(field.Interface())
		return string(text), err
	case field.Kind() == reflect.String:
		return field.String(), nil
	case field.CanInt():
		return field.Int(), nil
	}
	return field.Interface(), nil
}

func scanner(field reflect.Value) any {
	target := field.Addr().Interface()
	if t, ok := target.(*time.Time); ok {
		return (*timeCell)(t)
	}
	if isJSON(field.Type()) {
		return jsonCell{target}
	}
	return target
}

type timeCell time.Time

func (c *timeCell) Scan(src any) error {
	n, ok := src.(int64)
	if !ok {
		return fmt.Errorf("a time is stored as %T", src)
	}
	if n != 0 {
		*c = timeCell(time.UnixMicro(n).UTC())
	}
	return nil
}

type jsonCell struct{ target any }

func (c jsonCell) Scan(src any) error {
	text, ok := src.(string)
	if !ok {
		return fmt.Errorf("JSON is stored as %T", src)
	}
	return json.Unmarshal([]byte(text), c.target)
}
