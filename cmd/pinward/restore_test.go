package main

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/pinward/pinward/cmd/internal/client"
	"github.com/pinward/pinward/custody"
)

func restoring(args ...string) []string {
	return append([]string{"restore", "--reason", "the disk died", "--yes"}, args...)
}

func (s *site) check(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s *site) contentOf(file string) []byte {
	s.t.Helper()
	content, err := os.ReadFile(file)
	s.check(err)
	return content
}

func (s *site) fileWith(content []byte) string {
	s.t.Helper()
	file := filepath.Join(s.t.TempDir(), "file")
	s.check(os.WriteFile(file, content, 0o600))
	return file
}

func TestBackupOfARunningServerRestoresOntoANewDisk(t *testing.T) {
	t.Parallel()
	s := shopSite(t)
	s.run("rotate", shopPhone, "--reason", "test").exits(exitDone)
	bare, keyed, live := filepath.Join(t.TempDir(), "bare.tar"), filepath.Join(t.TempDir(), "keyed.tar"), filepath.Join(s.dataDir, "secrets.key")
	p := s.run("backup", "--output", bare)
	p.prints(&p.stdout, `not in the backup.*secrets\.key`)
	s.run("backup", "--output", keyed, "--with-key").exits(exitDone)
	whole, key := s.contentOf(bare), s.fileWith(s.contentOf(live))
	if info, _ := os.Stat(bare); info.Mode().Perm() != 0o600 {
		t.Errorf("the backup's mode is %v", info.Mode())
	}
	for _, secret := range []string{"AGE-SECRET-KEY", metaToken, `"` + s.pinAtMeta() + `"`} {
		if bytes.Contains(whole, []byte(secret)) {
			t.Errorf("the backup holds %s in clear", secret)
		}
	}
	s.refuses(exitConflict, "never overwrites", "backup", "--output", bare)
	s.refuses(exitUsage, "vault operator raft snapshot", "backup", "--output", bare+"2", "--secret-store", "vault")
	s.refuses(exitUsage, "pg_dump", "backup", "--output", bare+"2", "--database-url", "postgres://127.0.0.1:1/none")
	s.refuses(exitNotFound, "no database", "backup", "--output", bare+"2", "--data-dir", t.TempDir())
	s.refuses(exitConflict, "server is running", restoring(bare)...)
	s.refuses(exitUsage, "--yes is required", "restore", bare, "--reason", "test")
	s.shutDown()

	stranger := newSite(t)
	stranger.signIn("eve@example.com")
	stranger.refuses(exitUsage, "does not open this backup", restoring(keyed)...)
	stranger.refuses(exitConflict, "another installation", restoring(bare, "--key-file", key)...)

	s.check(os.RemoveAll(s.dataDir))
	s.refuses(exitUsage, "holds no key", restoring(bare)...)
	s.refuses(exitUsage, "cut short", restoring(s.fileWith(whole[:len(whole)/2]), "--key-file", key)...)
	s.refuses(exitUsage, "damaged", restoring(s.fileWith(bytes.Replace(whole, []byte("ada@"), []byte("eve@"), 1)), "--key-file", key)...)
	if left, _ := filepath.Glob(filepath.Join(s.dataDir, "*")); len(left) != 1 || filepath.Base(left[0]) != "server.lock" {
		t.Errorf("the refused restores left %q", left)
	}

	for _, c := range []struct{ file, keyFile string }{{bare, key}, {keyed, live}} {
		s.check(os.RemoveAll(s.dataDir))
		if r := ask[custody.RestoredBackup](s, restoring(c.file, "--key-file", c.keyFile)...); r.Numbers != 1 || r.Records == 0 || r.SetAside != "" {
			t.Errorf("restored %+v", r)
		}
		s.serve("--key-file", c.keyFile)
		if r := s.requireMetaPINRevealed(); r.PINState != client.PINStateUnverified {
			t.Errorf("a PIN from a backup is %s", r.PINState)
		}
		s.shutDown()
	}
}

func TestRestoreKeepsWhatTheSecretStoreLearnedSince(t *testing.T) {
	t.Parallel()
	s := shopSite(t)
	backup, db := filepath.Join(t.TempDir(), "backup.tar"), filepath.Join(s.dataDir, "pinward.db")
	s.run("backup", "--output", backup).exits(exitDone)
	s.shutDown()
	older := s.contentOf(db)
	s.serve()
	s.run("rotate", shopPhone, "--reason", "test").exits(exitDone)
	s.shutDown()

	newer := s.contentOf(db)
	r := ask[custody.RestoredBackup](s, restoring(backup)...)
	if r.EntriesLost == 0 || r.Records != 0 || !bytes.Equal(s.contentOf(filepath.Join(r.SetAside, "pinward.db")), newer) {
		t.Errorf("restored %+v, and should have set the database aside as it was", r)
	}
	s.serve()
	s.requireMetaPINRevealed()
	s.shutDown()

	s.check(os.WriteFile(db, older, 0o600))
	s.refuses(exitUnavailable, "pinward restore", "serve")
	p := s.run(restoring()...)
	p.exits(exitDone)
	p.prints(&p.stdout, `Lost +at least \d+ audit entries`)
	s.serve()
	s.requireMetaPINRevealed()
	s.shutDown()

	s.check(os.Remove(db))
	s.refuses(exitUnavailable, "pinward restore", "serve")
	if r := ask[custody.RestoredBackup](s, restoring()...); r.Added != 1 || r.Connections != 1 {
		t.Errorf("rebuilt %+v", r)
	}
	s.serve()
	s.requireMetaPINRevealed()
	if n := ask[client.Number](s, "number", "show", shopPhone); n.Owner != "ada@example.com" || !n.KnownOutside {
		t.Errorf("rebuilt as %+v", n)
	}
}

func TestRestoreNeverOverwritesARecord(t *testing.T) {
	t.Parallel()
	s := shopSite(t)
	s.shutDown()
	pins, _ := filepath.Glob(filepath.Join(s.dataDir, "secrets", "numbers", "*", "pins", "*.age"))
	good, bad := filepath.Join(t.TempDir(), "good.tar"), filepath.Join(t.TempDir(), "bad.tar")
	s.run("backup", "--output", good).exits(exitDone)
	s.check(os.WriteFile(pins[0], []byte("rot"), 0o600))
	s.run("backup", "--output", bad).exits(exitDone)

	s.refuses(exitFailed, filepath.Base(pins[0])+".*move it away", restoring(good)...)
	if string(s.contentOf(pins[0])) != "rot" {
		t.Error("the damaged record was overwritten")
	}
	s.check(os.Remove(pins[0]))
	if r := ask[custody.RestoredBackup](s, restoring(good)...); r.Records != 1 {
		t.Errorf("restored %+v, want the one record", r)
	}
	if r := ask[custody.RestoredBackup](s, restoring(bad)...); len(r.Damaged) != 1 {
		t.Errorf("restored %+v, want one record left out", r)
	}
	s.serve()
	s.requireMetaPINRevealed()
}
