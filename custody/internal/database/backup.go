package database

import (
	"context"
	"database/sql"
	"errors"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
)

// ErrServing means that a server has the database.
var ErrServing = errors.New("a server is using the database")

// HasSQLite reports whether dir holds a database. Unlike [Open], it creates nothing.
func HasSQLite(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, SQLiteFile))
	return err == nil
}

// Snapshot writes the SQLite database in dir, as of one moment, to a new file.
// It does not hold up a server, nor migrate the schema under one.
func Snapshot(ctx context.Context, dir, to string) error {
	file := url.URL{Path: filepath.ToSlash(filepath.Join(dir, SQLiteFile))}
	db, err := sql.Open("sqlite", "file:"+file.EscapedPath()+"?mode=rw&_pragma=busy_timeout(3000)")
	if err != nil {
		return failed(err)
	}
	_, err = db.ExecContext(ctx, `VACUUM INTO $1`, to)
	return failed(errors.Join(err, db.Close()))
}

// ExcludeServers keeps servers off the SQLite database in dir until release,
// without opening it: it may be past opening.
func ExcludeServers(dir string) (release func() error, err error) {
	lock := flock.New(filepath.Join(dir, "server.lock"))
	locked, err := lock.TryLock()
	if err == nil && !locked {
		err = ErrServing
	}
	return lock.Unlock, err
}

// ReplaceSQLite moves the closed database in from to dir, on the same file
// system. What was there goes to a new directory, whose path it returns.
func ReplaceSQLite(dir, from string, now time.Time) (aside string, err error) {
	// The write-ahead log goes too: SQLite would replay it into the newcomer.
	for _, name := range []string{SQLiteFile, SQLiteFile + "-wal", SQLiteFile + "-shm"} {
		old := filepath.Join(dir, name)
		if _, err := os.Lstat(old); errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if aside == "" {
			if aside, err = os.MkdirTemp(dir, now.UTC().Format("replaced-20060102T150405Z-")); err != nil {
				return "", err
			}
		}
		if err := os.Rename(old, filepath.Join(aside, name)); err != nil {
			return aside, err
		}
	}
	return aside, os.Rename(filepath.Join(from, SQLiteFile), filepath.Join(dir, SQLiteFile))
}
