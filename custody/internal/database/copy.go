package database

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"
)

// ErrNotEmpty refuses to copy into a database that has been used.
var ErrNotEmpty = errors.New("the database is not empty")

// seededTable is the one table that a migration puts a row in.
const seededTable = "audit_head"

// CopyTo copies a SQLite database, as of one moment, to an empty PostgreSQL
// one: all of it or nothing. Queued jobs stay behind, since the sweep makes
// them again from the rows.
func (db *DB) CopyTo(ctx context.Context, to *DB) (tables int, rows int64, err error) {
	target, ok := to.engine.(*postgres)
	if _, fromSQLite := db.engine.(*sqlite); !ok || !fromSQLite {
		return 0, 0, errors.New("a database is copied only from SQLite to PostgreSQL")
	}
	snapshot, err := db.read.BeginTx(ctx, &sql.TxOptions{ReadOnly: true})
	if err != nil {
		return 0, 0, failed(err)
	}
	defer snapshot.Rollback() //nolint:errcheck // It wrote nothing.
	source := Session{ctx: ctx, pool: &pool{DB: db.read.DB}, tx: snapshot}
	names, err := tablesInOrder(source)
	if err != nil {
		return 0, 0, err
	}
	err = pgx.BeginFunc(ctx, target.locks, func(tx pgx.Tx) error {
		if err := claimEmpty(ctx, tx, names); err != nil {
			return err
		}
		for _, name := range names {
			n, err := copyTable(source, tx, name)
			if err != nil {
				return fmt.Errorf("copy the table %s: %w", name, err)
			}
			rows += n
		}
		return nil
	})
	return len(names), rows, err
}

// tablesInOrder reads Pinward's tables from the schema, each after those that
// it refers to.
func tablesInOrder(s Session) ([]string, error) {
	names, err := Column[string](s, `SELECT name FROM sqlite_schema WHERE type = 'table'
		AND name NOT GLOB 'sqlite_*' AND name NOT GLOB 'river_*' AND name NOT GLOB 'goose_*' ORDER BY name`)
	if err != nil {
		return nil, err
	}
	var (
		ordered, seen []string
		visit         func(names []string) error
	)
	visit = func(names []string) error {
		for _, name := range names {
			if slices.Contains(seen, name) {
				continue
			}
			seen = append(seen, name)
			parents, err := Column[string](s, `SELECT "table" FROM pragma_foreign_key_list($1)`, name)
			if err := errors.Join(err, visit(parents)); err != nil {
				return err
			}
			ordered = append(ordered, name)
		}
		return nil
	}
	err = visit(names)
	return ordered, err
}

func claimEmpty(ctx context.Context, tx pgx.Tx, names []string) error {
	for _, name := range names {
		table := pgx.Identifier{name}.Sanitize()
		var used bool
		if _, err := tx.Exec(ctx, `LOCK TABLE `+table+` IN EXCLUSIVE MODE`); err != nil {
			return err
		}
		if err := tx.QueryRow(ctx, `SELECT EXISTS (SELECT FROM `+table+`)`).Scan(&used); err != nil {
			return err
		}
		if used && name != seededTable {
			return fmt.Errorf("%w: its table %s has rows", ErrNotEmpty, name)
		}
	}
	_, err := tx.Exec(ctx, `DELETE FROM `+seededTable)
	return err
}

func copyTable(source Session, tx pgx.Tx, name string) (int64, error) {
	rows, err := source.query(`SELECT * FROM `+pgx.Identifier{name}.Sanitize(), nil) //nolint:sqlclosecheck // The closure below hides the deferred Close from it.
	if err != nil {
		return 0, err
	}
	defer rows.Close()
	types, err := rows.ColumnTypes()
	if err != nil {
		return 0, err
	}
	columns, values, pointers := make([]string, len(types)), make([]any, len(types)), make([]any, len(types))
	for i, t := range types {
		columns[i], pointers[i] = t.Name(), &values[i]
	}
	return tx.CopyFrom(source.ctx, pgx.Identifier{name}, columns, pgx.CopyFromFunc(func() ([]any, error) {
		if !rows.Next() {
			return nil, rows.Err()
		}
		err := rows.Scan(pointers...)
		for i, t := range types {
			values[i] = asDeclared(t.DatabaseTypeName(), values[i])
		}
		return values, err
	}))
}

// asDeclared gives a value its column's type, which SQLite does not enforce.
func asDeclared(columnType string, value any) any {
	switch v := value.(type) {
	case int64:
		if columnType == "BOOLEAN" {
			return v != 0
		}
	case string:
		if columnType == "BYTEA" {
			return append([]byte{}, v...)
		}
	case []byte:
		if v == nil { // an empty blob, which would become NULL
			return []byte{}
		}
	}
	return value
}
