package database

import (
	"errors"
	"fmt"
	"reflect"
	"testing"
)

type setting struct {
	Name  string `db:"name"`
	Value string `db:"value"`
}

var settings = NewTable[setting]("settings", "name")

func TestFailedTryKeepsTheWritesOfThoseBefore(t *testing.T) {
	writes := map[string]func(s Session, name string) error{
		"exec":   func(s Session, name string) error { return s.Exec(`INSERT INTO settings VALUES ($1, '')`, name) },
		"insert": func(s Session, name string) error { return settings.Insert(s, &setting{Name: name}) },
		"ensure": func(s Session, name string) error { return settings.Ensure(s, &setting{Name: name}) },
		"returning": func(s Session, name string) error {
			_, err := Value[string](s, `INSERT INTO settings VALUES ($1, '') RETURNING name`, name)
			return err
		},
	}
	onBoth(t, func(t *testing.T, o Options) {
		db := opened(t, o)
		check(t, db.Transact(t.Context(), func(s Session) error {
			s = s.ForTries()
			try := func(succeeds bool, fn func() error) {
				failure, err := s.Try(fn)
				if check(t, err); succeeds != (failure == nil) {
					t.Errorf("a try ended in %v", failure)
				}
			}
			for name, write := range writes {
				try(true, func() error { return write(s, name) })
				try(true, func() error { return settings.Ensure(s, &setting{Name: name}) })
				try(false, func() error { return errors.Join(write(s, "undone"), errors.New("refused")) })
				try(false, func() error { _, err := settings.Find(s, `WHERE no_such_column`); return err })
			}
			return nil
		}))
		got, err := Column[string](db.Reader(t.Context()), `SELECT name FROM settings ORDER BY name`)
		if err != nil || !reflect.DeepEqual(got, []string{"ensure", "exec", "insert", "returning"}) {
			t.Errorf("got %v, %v", got, err)
		}
	})
}

func TestInsertAndAmendStoreEachRowAsGiven(t *testing.T) {
	onBoth(t, func(t *testing.T, o Options) {
		db := opened(t, o)
		var want []*setting
		for i := range 70 {
			want = append(want, &setting{fmt.Sprintf("%02d", i), fmt.Sprint("value ", i)})
		}
		check(t, db.Transact(t.Context(), func(s Session) error {
			check(t, settings.Insert(s, want...))
			stored, err := settings.Cells(want[40])
			check(t, errors.Join(err, settings.Amend(s, stored, want[40])))
			want[40].Value = "amended"
			return settings.Amend(s, stored, want[40])
		}))
		if got, err := settings.List(db.Reader(t.Context()), `ORDER BY name`); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("got %v, %v", got, err)
		}
	})
}
