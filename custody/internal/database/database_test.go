package database

import (
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/pinward/pinward/internal/testenv"
)

func TestMain(m *testing.M) { os.Exit(testenv.Main(m)) }

// onBoth uses a directory whose name would break an unescaped SQLite address.
func onBoth(t *testing.T, test func(t *testing.T, o Options)) {
	testenv.Databases(t, func(t *testing.T, url string) {
		test(t, Options{Dir: filepath.Join(t.TempDir(), "a b#c%d"), URL: url})
	})
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func opened(t *testing.T, o Options) *DB {
	t.Helper()
	db, err := Open(t.Context(), o)
	check(t, err)
	t.Cleanup(func() { _ = db.Close() })
	return db
}

func execute(t *testing.T, db *DB, query string, args ...any) error {
	return db.Transact(t.Context(), func(s Session) error { return s.Exec(query, args...) })
}

func TestConcurrentOpensMigrateOnce(t *testing.T) {
	onBoth(t, func(t *testing.T, o Options) {
		var opening sync.WaitGroup
		errs := make([]error, 6)
		for i := range errs {
			opening.Go(func() {
				db, err := Open(t.Context(), o)
				if err == nil {
					err = errors.Join(execute(t, db, `INSERT INTO settings VALUES ($1, '')`, strings.Repeat("x", i)), db.Close())
				}
				errs[i] = err
			})
		}
		opening.Wait()
		check(t, errors.Join(errs...))
		reader := opened(t, o).Reader(t.Context())
		for table, want := range map[string]int{"audit_head": 1, "settings": len(errs)} {
			if got, err := Value[int](reader, `SELECT COUNT(*) FROM `+table); err != nil || got != want {
				t.Errorf("%s has %d rows, want %d: %v", table, got, want, err)
			}
		}
	})
}

func TestRowComesBackAsItWasStored(t *testing.T) {
	type row struct {
		ID   string    `db:"id"`
		At   time.Time `db:"at"`
		Tags []string  `db:"tags"`
		Raw  []byte    `db:"raw"`
		Flag bool      `db:"flag"`
	}
	table := NewTable[row]("samples", "id")
	onBoth(t, func(t *testing.T, o Options) {
		db := opened(t, o)
		check(t, execute(t, db, `CREATE TABLE samples (id TEXT PRIMARY KEY, at BIGINT, tags TEXT, raw BYTEA, flag BOOLEAN)`))
		want := []*row{
			{"007", time.UnixMicro(1772442000000001).UTC(), []string{"o'brien", "é"}, []byte{0, 255}, true},
			{ID: "008", Raw: []byte("007")},
		}
		check(t, db.Transact(t.Context(), func(s Session) error {
			return errors.Join(
				table.Insert(s, &row{ID: "007"}), table.Insert(s, want[1]),
				table.Update(s, want[0]), table.Ensure(s, &row{ID: "007"}),
			)
		}))
		if got, err := table.List(db.Reader(t.Context()), `ORDER BY id`); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("got %+v, %v", got, err)
		}
	})
}

func TestFailureUndoesItsOwnWrites(t *testing.T) {
	onBoth(t, func(t *testing.T, o Options) {
		db := opened(t, o)
		put := func(s Session, name string) error { return s.Exec(`INSERT INTO settings VALUES ($1, '')`, name) }
		check(t, db.Transact(t.Context(), func(s Session) error {
			failure, err := s.Try(func() error { return errors.Join(put(s, "tried"), put(s, "tried")) })
			if !errors.Is(failure, ErrFailed) {
				t.Errorf("a duplicate key gave %v", failure)
			}
			return errors.Join(err, put(s, "kept"))
		}))
		refusal := errors.New("refused")
		if err := db.Transact(t.Context(), func(s Session) error { return errors.Join(put(s, "undone"), refusal) }); !errors.Is(err, refusal) {
			t.Errorf("got %v", err)
		}
		if got, err := Column[string](db.Reader(t.Context()), `SELECT name FROM settings`); err != nil || !reflect.DeepEqual(got, []string{"kept"}) {
			t.Errorf("got %v, %v", got, err)
		}
	})
}

func TestSecondServerIsNeverAlone(t *testing.T) {
	onBoth(t, func(t *testing.T, o Options) {
		if alone, err := opened(t, o).Attend(t.Context()); err != nil || !alone {
			t.Fatalf("the first: %v, %v", alone, err)
		}
		alone, err := opened(t, o).Attend(t.Context())
		if refused := err != nil; alone || refused != (o.URL == "") {
			t.Errorf("the second: %v, %v", alone, err)
		}
	})
}

func TestLaterSchemaIsRefused(t *testing.T) {
	onBoth(t, func(t *testing.T, o Options) {
		check(t, execute(t, opened(t, o), `INSERT INTO goose_db_version (version_id, is_applied) VALUES (9999, TRUE)`))
		if _, err := Open(t.Context(), o); err == nil || !strings.Contains(err.Error(), "later release") {
			t.Errorf("got %v", err)
		}
	})
}

func TestMalformedURLIsNotQuoted(t *testing.T) {
	if _, err := Open(t.Context(), Options{URL: "postgres://user:marker@127.0.0.1:port/name"}); err == nil || strings.Contains(err.Error(), "marker") {
		t.Errorf("got %v", err)
	}
}

// A pooler refuses startup parameters that it does not know, and a setting
// that came as one has the source "client".
func TestWritersSetTheirTimeoutsAfterConnecting(t *testing.T) {
	db := opened(t, Options{URL: testenv.Postgres(t)})
	check(t, db.Transact(t.Context(), func(s Session) error {
		for name, want := range map[string]string{"lock_timeout": "3000 session", "idle_in_transaction_session_timeout": "30000 session"} {
			if got, err := Value[string](s, `SELECT setting || ' ' || source FROM pg_settings WHERE name = $1`, name); err != nil || got != want {
				t.Errorf("%s is %q, want %q: %v", name, got, want, err)
			}
		}
		return nil
	}))
}
