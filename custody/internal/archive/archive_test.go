package archive

import (
	"archive/tar"
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestUnpackRefusesWhatIsNoPartOfABackup(t *testing.T) {
	for _, c := range []struct {
		members []tar.Header
		want    string
	}{
		{[]tar.Header{{Name: "../outside"}}, "no part"},
		{[]tar.Header{{Name: "link", Typeflag: tar.TypeSymlink, Linkname: ".."}}, "no part"},
		{[]tar.Header{{Name: "unknown"}}, "no part"},
		{[]tar.Header{{Name: "large", Size: 9}}, "no part"},
		{[]tar.Header{{Name: "a"}, {Name: "a"}}, "twice"},
		{[]tar.Header{{Name: "a"}}, "cut short"},
		{[]tar.Header{{Name: manifestName, Size: 8}}, "damaged"},
	} {
		var content bytes.Buffer
		w := tar.NewWriter(&content)
		for _, h := range c.members {
			_ = w.WriteHeader(&h)
			_, _ = w.Write(make([]byte, h.Size))
		}
		root := t.TempDir()
		file := filepath.Join(root, "backup.tar")
		if err := errors.Join(w.Close(), os.WriteFile(file, content.Bytes(), 0o600)); err != nil {
			t.Fatal(err)
		}
		_, err := Unpack(t.Context(), file, filepath.Join(root, "into"), func(name string) int64 {
			if name == "unknown" {
				return 0
			}
			return 8
		})
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", c.members[0].Name, err, c.want)
		}
		if _, err := os.Lstat(filepath.Join(root, "outside")); err == nil {
			t.Errorf("%s: a file was written outside", c.members[0].Name)
		}
	}
}
