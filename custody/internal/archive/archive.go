// Package archive writes and reads the file of a backup: a plain tar whose last
// member, manifest.json, holds a digest of the others. It is not compressed, so
// it never unpacks to more than its own size.
package archive

import (
	"archive/tar"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"hash"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

const (
	format       = 1
	manifestName = "manifest.json"
	maxManifest  = 4096
)

type manifest struct {
	Format  int       `json:"format"`
	TakenAt time.Time `json:"taken_at"`
	SHA256  string    `json:"sha256"`
}

// Member is a file on the disk, and its name in the archive.
type Member struct{ Name, File string }

// Write archives members in the new file named to, mode 0600, and syncs it.
func Write(ctx context.Context, to string, takenAt time.Time, members []Member) error {
	file, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	defer file.Close()
	w, digest := tar.NewWriter(file), sha256.New()
	begin := func(name string, size int64) error {
		return w.WriteHeader(&tar.Header{Name: name, Size: size, Mode: 0o600, ModTime: takenAt})
	}
	add := func(m Member) error {
		content, err := os.Open(m.File)
		if err != nil {
			return err
		}
		defer content.Close()
		info, err := content.Stat()
		if err != nil {
			return err
		}
		if err := begin(m.Name, info.Size()); err != nil {
			return err
		}
		return digesting(w, digest, m.Name, info.Size(), content)
	}
	for _, m := range members {
		if err := errors.Join(ctx.Err(), add(m)); err != nil {
			return err
		}
	}
	text, err := json.Marshal(manifest{Format: format, TakenAt: takenAt, SHA256: hex.EncodeToString(digest.Sum(nil))})
	if err != nil {
		return err
	}
	if err := begin(manifestName, int64(len(text))); err != nil {
		return err
	}
	_, err = w.Write(text)
	return errors.Join(err, w.Close(), file.Sync(), file.Close())
}

func digesting(w io.Writer, digest hash.Hash, name string, size int64, content io.Reader) error {
	fmt.Fprintf(digest, "%s %d\n", name, size)
	_, err := io.CopyN(io.MultiWriter(w, digest), content, size)
	return err
}

// Unpack extracts the archive named from into the empty directory dir. limit
// gives the greatest size of a member, or 0 for a name that does not belong.
// After an error, what is in dir is not to be trusted.
func Unpack(ctx context.Context, from, dir string, limit func(name string) int64) (takenAt time.Time, err error) {
	file, err := os.Open(from)
	if err != nil {
		return takenAt, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return takenAt, err
	}
	if !info.Mode().IsRegular() {
		return takenAt, errors.New("it is not a regular file")
	}
	r, digest, room := tar.NewReader(file), sha256.New(), info.Size()
	for ctx.Err() == nil {
		h, err := r.Next()
		switch {
		case err != nil, h.Size > room:
			return takenAt, errors.New("it is cut short, or is not a backup")
		case h.Name == manifestName:
			return checkManifest(r, digest)
		case h.Typeflag != tar.TypeReg, !filepath.IsLocal(h.Name), limit(h.Name) == 0, h.Size > limit(h.Name):
			return takenAt, fmt.Errorf("it holds %.80q, which is no part of a backup", h.Name)
		}
		room -= h.Size
		if err := extract(r, h, dir, digest); err != nil {
			return takenAt, err
		}
	}
	return takenAt, ctx.Err()
}

func extract(r io.Reader, h *tar.Header, dir string, digest hash.Hash) error {
	to := filepath.Join(dir, filepath.FromSlash(h.Name))
	if err := os.MkdirAll(filepath.Dir(to), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("it holds %q twice", h.Name)
	}
	if err != nil {
		return err
	}
	err = digesting(file, digest, h.Name, h.Size, r)
	if errors.Is(err, io.ErrUnexpectedEOF) {
		err = errors.New("it is cut short")
	}
	return errors.Join(err, file.Close())
}

func checkManifest(r io.Reader, digest hash.Hash) (time.Time, error) {
	var m manifest
	switch err := json.NewDecoder(io.LimitReader(r, maxManifest)).Decode(&m); {
	case err == nil && m.Format > format:
		return time.Time{}, fmt.Errorf("it has format %d and this Pinward reads up to %d", m.Format, format)
	case err != nil, m.SHA256 != hex.EncodeToString(digest.Sum(nil)):
		return time.Time{}, errors.New("it is damaged: its contents do not match its manifest")
	}
	return m.TakenAt, nil
}
