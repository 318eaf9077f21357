package audit

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"pgregory.net/rapid"
)

// export returns the lines of an export: the header at 0, and entry n at n.
func (l *testLog) export() []string {
	var header strings.Builder
	if err := WriteHeader(&header, l.sign(l.tree.Size())); err != nil {
		panic(err)
	}
	lines := []string{header.String()}
	for _, leaf := range l.leaves {
		lines = append(lines, string(leaf.Bytes)+"\n")
	}
	return lines
}

func (l *testLog) sign(size int64) string { return must(l.at(size).Sign(privateKey)) }

func join(parts ...[]string) string { return strings.Join(slices.Concat(parts...), "") }

func replace(lines []string, i int, old, with string) []string {
	lines = slices.Clone(lines)
	lines[i] = strings.Replace(lines[i], old, with, 1)
	return lines
}

func verify(file string, earlier ...string) Report {
	return must(Verify(strings.NewReader(file), VerifyOptions{Key: publicKey, Checkpoints: earlier}))
}

// summary reads like "edited 3, dropped 7".
func summary(r Report) string {
	var faults []string
	for _, f := range r.Faults {
		faults = append(faults, fmt.Sprintf("%s %d", f.Kind, f.Seq))
	}
	return strings.Join(faults, ", ")
}

func expect(t *testing.T, name string, r Report, want string) {
	t.Helper()
	if summary(r) != want {
		t.Errorf("%s: got %+v, want %q", name, r.Faults, want)
	}
}

func TestSoundExportVerifies(t *testing.T) {
	for _, size := range []int64{0, 1, 2, 8, 13} {
		l := newLog(int(size))
		file := join(l.export())
		for name, file := range map[string]string{
			"as written":       file,
			"no final newline": strings.TrimSuffix(file, "\n"),
			"through Windows":  byteOrderMark + strings.ReplaceAll(file+"\n", "\n", "\r\n"),
		} {
			r := verify(file, l.sign(0), l.sign(size/2), l.sign(size))
			if r.Faults == nil || len(r.Faults) > 0 || r.Entries != size || r.CheckpointSize != size {
				t.Errorf("size %d, %s: got %+v", size, name, r)
			}
		}
	}
}

func TestEditedEntryIsTheOnlyFault(t *testing.T) {
	for _, size := range []int{1, 2, 9} {
		l := newLog(size)
		lines := l.export()
		for seq := 1; seq <= size; seq++ {
			own, prev := fmt.Sprintf(`"seq":%d`, seq), `"prev":"`+string(parseLink(l.leaves[seq-1].Bytes).prev)
			edits := [][2]string{
				{"ada", "eve"}, {"}", ""}, {"{", "\n"}, {lines[seq], "not JSON\n"},
				{prev, `"prev":"` + strings.Repeat("0", 64)}, {prev, `"prev":"x`}, {own, `"seq":900`},
			}
			for other := range size + 2 {
				if other != seq {
					edits = append(edits, [2]string{own, fmt.Sprintf(`"seq":%d`, other)})
				}
			}
			for _, e := range edits {
				r := verify(join(replace(lines, seq, e[0], e[1])))
				expect(t, fmt.Sprintf("%d of %d, %q", seq, size, e), r, fmt.Sprintf("edited %d", seq))
			}
		}
	}
}

func TestTamperingIsNamed(t *testing.T) {
	l := newLog(10)
	x, longer := l.export(), newLog(12).export()
	edited := replace(x, 3, "ada", "eve")
	for _, c := range []struct{ name, file, want string }{
		{"first dropped", join(x[:1], x[2:]), "dropped 1"},
		{"several dropped", join(x[:4], x[7:]), "dropped 4"},
		{"dropped around one", join(x[:4], x[5:6], x[7:]), "dropped 4, dropped 6"},
		{"next to last dropped", join(x[:9], x[10:]), "dropped 9"},
		{"neighbours swapped", join(x[:4], x[5:6], x[4:5], x[6:]), "reordered 4"},
		{"swapped around one", join(x[:3], x[5:6], x[4:5], x[3:4], x[6:]), "reordered 3, reordered 5"},
		{"ends swapped", join(x[:1], x[10:], x[2:10], x[1:2]), "reordered 1, reordered 10"},
		{"moved back", join(x[:2], x[8:9], x[2:8], x[9:]), "reordered 8"},
		{"moved to the end", join(x[:2], x[3:], x[2:3]), "reordered 2"},
		{"cut between lines", join(x[:8]), "cut_short 8"},
		{"cut after the header", x[0], "cut_short 1"},
		{"entries appended", join(x, longer[11:]), "added 11"},
		{"text appended", join(x) + "one\ntwo\n", "added 0"},
		{"half a line appended", join(x) + `{"seq":11`, "added 0"},
		{"blank line inserted", join(x[:4], []string{"\n"}, x[4:]), "added 0"},
		{"repeated in place", join(x[:5], x[4:]), "added 4"},
		{"repeated early", join(x[:3], x[7:8], x[3:]), "added 7"},
		{"repeated at the end", join(x, x[2:5]), "added 2"},
		{"split in two", join(replace(x, 6, "ada", "a\na")), "edited 6"},
		{"last split in two", join(replace(x, 10, "ada", "a\na")), "added 0, edited 10"},
		{"neighbours edited", join(replace(edited, 4, "ada", "eve")), "edited 3, edited 4"},
		{"edited, dropped and cut", join(edited[:6], x[7:9]), "edited 3, dropped 6, cut_short 9"},
		{"header missing", join(x[1:]), "signature 0"},
		{"header forged", join(replace(x, 0, `\n10\n`, `\n9\n`)[:10]), "signature 0"},
		{"header annotated", join(replace(x, 0, `{`, `{"approved":true,`)), "signature 0"},
	} {
		expect(t, c.name, verify(c.file), c.want)
		expect(t, c.name+", with an earlier checkpoint", verify(c.file, l.sign(3), l.sign(5)), c.want)
	}
	expect(t, "wrong key", must(Verify(strings.NewReader(join(x)), VerifyOptions{Key: otherPublic})), "signature 0")
}

func TestCutInsideALineIsCutShort(t *testing.T) {
	x := newLog(3).export()
	for seq := 2; seq <= 3; seq++ {
		for n := range len(x[seq]) - 1 {
			expect(t, x[seq][:n], verify(join(x[:seq])+x[seq][:n]), fmt.Sprintf("cut_short %d", seq))
		}
	}
}

func TestRecomputedChainFailsAtTheRoot(t *testing.T) {
	l := newLog(10)
	file := join(l.export()[:1], newLog(10, 4).export()[1:])
	r := verify(file)
	if summary(r) != "edited 10" || !strings.Contains(r.Faults[0].Detail, "recomputed") {
		t.Errorf("got %+v", r.Faults)
	}
	expect(t, "with an earlier checkpoint", verify(file, l.sign(5)), "diverged 0")
}

func TestEarlierCheckpointExposesAResignedLog(t *testing.T) {
	l, fork := newLog(10), join(newLog(10, 4).export())
	expect(t, "kept before the change", verify(fork, l.sign(3)), "")
	expect(t, "kept after the change", verify(fork, l.sign(4)), "diverged 0")
	expect(t, "of the same size", verify(fork, l.sign(10)), "diverged 0")
	expect(t, "rewound", verify(join(newLog(7).export()), l.sign(10)), "diverged 0")
	expect(t, "of another log", verify(join(l.export()), must(l.at(4).Sign(otherPrivate))), "signature 0")
}

func TestWidespreadDamageIsCappedAndStillNamed(t *testing.T) {
	x := newLog(3 * maxRuns).export()
	reversed, thinned := slices.Clone(x), x[:1:1]
	slices.Reverse(reversed[1:])
	for i := 2; i < len(x); i += 2 {
		thinned = append(thinned, x[i])
	}
	for kind, file := range map[FaultKind]string{Reordered: join(reversed), Dropped: join(thinned)} {
		r := verify(file)
		if len(r.Faults) != maxFaults || slices.ContainsFunc(r.Faults, func(f Fault) bool { return f.Kind != kind }) {
			t.Errorf("want %d of %s, got %s", maxFaults, kind, summary(r))
		}
	}
}

func TestAnyChangedByteNamesItsEntry(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		lines := newLog(rapid.IntRange(1, 20).Draw(t, "size")).export()
		seq := rapid.IntRange(1, len(lines)-1).Draw(t, "seq")
		line := []byte(lines[seq])
		line[rapid.IntRange(0, len(line)-2).Draw(t, "offset")] ^= rapid.ByteMin(1).Draw(t, "flip")
		lines[seq] = string(line)
		if r := verify(join(lines)); !slices.ContainsFunc(r.Faults, func(f Fault) bool { return f.Kind == Edited && f.Seq == int64(seq) }) {
			t.Fatalf("got %+v", r.Faults)
		}
	})
}

func TestPunctuationInSeqOrPrevBlamesNoOtherEntry(t *testing.T) {
	x := newLog(3).export()
	for seq := 1; seq <= 3; seq++ {
		for i := range strings.Index(x[seq], "time") {
			for _, b := range []byte(`",0`) {
				if line := x[seq][:i] + string(b) + x[seq][i+1:]; line != x[seq] {
					expect(t, line, verify(join(replace(x, seq, x[seq], line))), fmt.Sprintf("edited %d", seq))
				}
			}
		}
	}
}

func TestUnusableInputIsAnError(t *testing.T) {
	x := newLog(2).export()
	for want, r := range map[string]io.Reader{
		"it is empty":         strings.NewReader(""),
		"not an audit export": strings.NewReader("name,number\n"),
		exportFormat:          strings.NewReader(join(replace(x, 0, exportFormat, "pinward-audit/2"))),
		"line 2 is longer":    strings.NewReader(x[0] + strings.Repeat("x", maxLine+1) + "\n"),
		"line 3 is longer":    strings.NewReader(x[0] + x[1] + strings.Repeat("x", 3*maxLine)),
		"disk failed":         io.MultiReader(strings.NewReader(join(x)), iotest.ErrReader(errors.New("disk failed"))),
	} {
		if _, err := Verify(r, VerifyOptions{Key: publicKey}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	if _, err := Verify(strings.NewReader(join(x)), VerifyOptions{Key: "key"}); err == nil {
		t.Error("a malformed key was accepted")
	}
}

func TestLargestEntryVerifies(t *testing.T) {
	room := maxLine - len(must(new(Tree).Append(Entry{Reason: "x"})).Bytes)
	var l testLog
	l.leaves = []Leaf{must(l.tree.Append(Entry{Reason: strings.Repeat("x", 1+room)}))}
	expect(t, "with CRLF", verify(strings.ReplaceAll(join(l.export()), "\n", "\r\n")), "")
}

// The files in testdata stand for what users have stored. Never regenerate them.
func TestFrozenFormatsStillOpen(t *testing.T) {
	export, key := must(os.ReadFile("testdata/export.jsonl")), string(must(os.ReadFile("testdata/export.pub")))
	r, err := Verify(bytes.NewReader(export), VerifyOptions{Key: key})
	if err != nil || len(r.Faults) > 0 || r.Entries != 5 {
		t.Errorf("got %+v, %v", r, err)
	}
	var tree Tree
	header, _, _ := bytes.Cut(export, []byte("\n"))
	want := must(openHeader(bytes.TrimSpace(header), must(parseKey(key))))
	if err := tree.UnmarshalBinary(must(os.ReadFile("testdata/tree.bin"))); err != nil || tree.checkpoint() != want {
		t.Errorf("the stored tree does not match the export: %v", err)
	}
}

func FuzzVerify(f *testing.F) {
	x := newLog(4).export()
	f.Add(join(x))
	f.Add(join(x[1:]))
	f.Add(join(x[:2], x[3:], x[1:3]))
	f.Fuzz(func(t *testing.T, file string) {
		r, err := Verify(strings.NewReader(file), VerifyOptions{Key: publicKey})
		if err != nil || len(r.Faults) > 0 {
			return
		}
		_, entries, _ := strings.Cut(strings.ReplaceAll(file, "\r\n", "\n"), "\n")
		if strings.TrimRight(entries, "\r\n")+"\n" != join(x[1:]) {
			t.Errorf("a tampered export passed: %q", file)
		}
	})
}

func BenchmarkVerify(b *testing.B) {
	const size = 1_000_000
	var tree Tree
	var header, entries bytes.Buffer
	for i := range size {
		entries.Write(must(tree.Append(reveal(i))).Bytes)
		entries.WriteByte('\n')
	}
	if err := WriteHeader(&header, must(tree.checkpoint().Sign(privateKey))); err != nil {
		b.Fatal(err)
	}
	b.SetBytes(int64(header.Len() + entries.Len()))
	b.ReportAllocs()
	for b.Loop() {
		file := io.MultiReader(bytes.NewReader(header.Bytes()), bytes.NewReader(entries.Bytes()))
		if r := must(Verify(file, VerifyOptions{Key: publicKey})); r.Entries != size || len(r.Faults) > 0 {
			b.Fatalf("got %+v", r)
		}
	}
}
