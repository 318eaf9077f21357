package secrets

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"unicode/utf8"

	"github.com/google/uuid"

	"github.com/pinward/pinward/custody/internal/redacted"
)

// currentFormat is the record format that this build writes, and the latest
// that it reads.
const currentFormat = 1

// header begins every stored record.
type header struct {
	Format int `json:"format"`
}

var currentHeader = header{Format: currentFormat}

func (h header) format() int { return h.Format }

// wire is a record as stored, with its secrets in clear. It must never be
// printed. Its 64-bit integers are JSON strings, because Vault rounds numbers.
type wire interface{ format() int }

// load reads the record at path, and its version.
func load[W wire](ctx context.Context, b backend, path string) (W, int64, error) {
	var w, none W
	data, version, err := b.read(ctx, path)
	if err != nil {
		return none, 0, fmt.Errorf("read %s: %w", path, err)
	}
	if json.Unmarshal(data, &w) != nil || w.format() != currentFormat {
		return none, 0, unreadable(path, data)
	}
	return w, version, nil
}

// unreadable explains a record that did not decode. The decoder's own error
// could quote a secret.
func unreadable(path string, data []byte) error {
	var h header
	if json.Unmarshal(data, &h) == nil && h.Format > currentFormat {
		return unavailable("%s has format %d and this Pinward reads up to %d: upgrade Pinward", path, h.Format, currentFormat)
	}
	return damaged("%s is not a record that Pinward wrote: restore it from a backup", path)
}

// create writes a record once. It succeeds when the same record is already
// there, and returns errConflict when another is.
func create[W wire](ctx context.Context, b backend, path string, w W) error {
	err := save(ctx, b, path, w, 0)
	if !errors.Is(err, errConflict) {
		return err
	}
	stored, _, loadErr := load[W](ctx, b, path)
	if loadErr != nil {
		return loadErr
	}
	if sameRecord(stored, w) {
		return nil
	}
	return err
}

// advance replaces the record at path with w, unless the stored one already
// ranks as high. A conflict means that the rank has risen, so the loop ends.
func advance[W wire](ctx context.Context, b backend, path string, w W, rank func(W) int64) error {
	for {
		stored, version, err := load[W](ctx, b, path)
		if err != nil && !errors.Is(err, ErrNotFound) {
			return err
		}
		if err == nil && rank(stored) >= rank(w) {
			return nil
		}
		if err := save(ctx, b, path, w, version); !errors.Is(err, errConflict) {
			return err
		}
	}
}

func save(ctx context.Context, b backend, path string, w wire, previous int64) error {
	data, err := json.Marshal(w)
	if err != nil {
		return unavailable("encode %s: %w", path, err)
	}
	if err := b.write(ctx, path, data, previous); err != nil {
		return fmt.Errorf("write %s: %w", path, err)
	}
	return nil
}

func sameRecord(a, b wire) bool {
	x, errX := json.Marshal(a)
	y, errY := json.Marshal(b)
	return errX == nil && errY == nil && bytes.Equal(x, y)
}

// listIDs returns the UUIDs directly under dir, sorted.
func listIDs(ctx context.Context, b backend, dir string) ([]string, error) {
	names, err := b.list(ctx, dir)
	if err != nil {
		return nil, fmt.Errorf("list %s: %w", dir, err)
	}
	ids := slices.DeleteFunc(names, func(name string) bool { return uuid.Validate(name) != nil })
	slices.Sort(ids)
	return slices.Compact(ids), nil
}

// pathOf fills each %s of pattern with a UUID. Nothing else may enter a path:
// Vault and the file system both resolve "..".
func pathOf(pattern string, ids ...string) (string, error) {
	parsed := make([]any, len(ids))
	for i, id := range ids {
		u, err := uuid.Parse(id)
		if err != nil {
			return "", unavailable("a record's id must be a UUID")
		}
		parsed[i] = u
	}
	return fmt.Sprintf(pattern, parsed...), nil
}

// requireText refuses secrets that JSON would silently alter.
func requireText(secrets ...redacted.Text) error {
	for _, s := range secrets {
		if !utf8.ValidString(s.Expose()) {
			return unavailable("a secret must be UTF-8 text")
		}
	}
	return nil
}
