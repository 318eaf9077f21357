package audit

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"golang.org/x/mod/sumdb/tlog"
)

func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "6962"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

// must is for set-up that has no reason to fail.
func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func reveal(i int) Entry {
	return Entry{
		Time:  time.Date(2026, 3, 1, 9, 0, i, 0, time.UTC),
		Actor: "ada@example.com", Action: "reveal", Outcome: Succeeded,
		Number: "0195a3c0-7b1e-7c55-8d2f-3f6b1c9e4a10", Versions: []string{"0195a3c0-8c2f-7d66-9e30-407c2daf5b21"},
		Reason: fmt.Sprintf("ticket %d", i), Source: "192.0.2.7",
	}
}

type testLog struct {
	tree   Tree
	leaves []Leaf
}

// newLog returns a log of size entries, in which the given ones have another actor.
func newLog(size int, rewritten ...int) *testLog {
	l := new(testLog)
	for i := 1; i <= size; i++ {
		e := reveal(i)
		for _, seq := range rewritten {
			if seq == i {
				e.Actor = "eve@example.com"
			}
		}
		l.leaves = append(l.leaves, must(l.tree.Append(e)))
	}
	return l
}

func (l *testLog) hashes() Hashes {
	return func(seq int64) ([]byte, error) { return l.leaves[seq-1].Hashes, nil }
}

func (l *testLog) at(size int64) Checkpoint { return must(l.hashes().Checkpoint(size)) }

func TestEntryIsOneLineInAFixedOrder(t *testing.T) {
	var tree Tree
	first := must(tree.Append(Entry{Seq: 9, Prev: "x", Time: time.Date(2026, 3, 1, 10, 0, 0, 0, time.FixedZone("", 3600)), Actor: "a", Action: "b", Outcome: Denied}))
	if want := `{"seq":1,"prev":"","time":"2026-03-01T09:00:00Z","actor":"a","action":"b","outcome":"denied"}`; string(first.Bytes) != want {
		t.Errorf("got  %s\nwant %s", first.Bytes, want)
	}
	second := must(tree.Append(Entry{
		Actor: "a", Action: "b", Outcome: Failed, Number: "n", Versions: []string{"v"}, Reason: "<x>\r\n", Code: "c", Detail: "d",
		Target: "t", Operation: "o", OnBehalfOf: "p", BreakGlass: true, RequestID: "r", Source: "s",
	}))
	want := `{"seq":2,"prev":"` + hex.EncodeToString(first.Hashes) + `","time":"0001-01-01T00:00:00Z","actor":"a","action":"b","outcome":"failed",` +
		`"number":"n","versions":["v"],"reason":"<x>\r\n","code":"c","detail":"d","target":"t","operation":"o","on_behalf_of":"p","break_glass":true,"request_id":"r","source":"s"}`
	if string(second.Bytes) != want {
		t.Errorf("got  %s\nwant %s", second.Bytes, want)
	}
}

func TestHashesAndRootsAgreeWithTlog(t *testing.T) {
	var stored []tlog.Hash
	reader := tlog.HashReaderFunc(func(indexes []int64) (hashes []tlog.Hash, _ error) {
		for _, i := range indexes {
			hashes = append(hashes, stored[i])
		}
		return hashes, nil
	})
	var l testLog
	for n := range int64(300) {
		want := Checkpoint{Size: n, Root: must(tlog.TreeHash(n, reader))}
		if l.tree.checkpoint() != want || l.at(n) != want {
			t.Fatalf("size %d: the root differs from tlog's", n)
		}
		leaf := must(l.tree.Append(reveal(int(n))))
		l.leaves = append(l.leaves, leaf)
		var joined []byte
		for _, h := range must(tlog.StoredHashes(n, leaf.Bytes, reader)) {
			stored, joined = append(stored, h), append(joined, h[:]...)
		}
		if !bytes.Equal(leaf.Hashes, joined) {
			t.Fatalf("entry %d: the stored hashes differ from tlog's", leaf.Seq)
		}
	}
}

func TestCopyOfATreeIsASnapshot(t *testing.T) {
	tree := newLog(7).tree
	snapshot := tree
	must(tree.Append(reveal(99)))
	must(snapshot.Append(reveal(8)))
	if snapshot != newLog(8).tree {
		t.Error("an append to the original changed the copy")
	}
}

func TestTreeSurvivesStorage(t *testing.T) {
	loaded := newLog(5).tree
	for size := range 40 {
		tree := newLog(size).tree
		if err := loaded.UnmarshalBinary(must(tree.MarshalBinary())); err != nil || loaded != tree {
			t.Fatalf("size %d came back different: %v", size, err)
		}
	}
	if err := loaded.UnmarshalBinary(nil); err != nil || loaded != (Tree{}) {
		t.Errorf("empty input gave size %d, %v", loaded.Size(), err)
	}
}

func TestMalformedTreeIsRefused(t *testing.T) {
	data := must(newLog(7).tree.MarshalBinary())
	bad := [][]byte{append(bytes.Clone(data), 0), append([]byte{2}, data[1:]...)}
	for n := 1; n < len(data); n++ {
		bad = append(bad, data[:n])
	}
	for _, b := range bad {
		if new(Tree).UnmarshalBinary(b) == nil {
			t.Errorf("accepted %x", b)
		}
	}
}

func TestOversizedEntryLeavesTheTreeUnchanged(t *testing.T) {
	tree := newLog(3).tree
	if _, err := tree.Append(Entry{Reason: strings.Repeat("x", maxLine)}); !errors.Is(err, errLineTooLong) || tree != newLog(3).tree {
		t.Errorf("got size %d, %v", tree.Size(), err)
	}
}

func TestExtendsAcceptsOnlyAPrefix(t *testing.T) {
	l, fork := newLog(20), newLog(20, 6)
	for older := range int64(21) {
		for newer := range int64(21) {
			var want error
			if newer < older {
				want = ErrDiverged
			}
			if err := l.hashes().Extends(l.at(older), l.at(newer)); !errors.Is(err, want) {
				t.Errorf("%d to %d: got %v, want %v", older, newer, err, want)
			}
			if older >= 6 {
				want = ErrDiverged
			}
			if err := fork.hashes().Extends(l.at(older), fork.at(newer)); !errors.Is(err, want) {
				t.Errorf("%d to the fork's %d: got %v, want %v", older, newer, err, want)
			}
		}
	}
}

func TestStorageFailureIsNotDivergence(t *testing.T) {
	l, down := newLog(9), errors.New("database down")
	err := Hashes(func(int64) ([]byte, error) { return nil, down }).Extends(l.at(3), l.at(9))
	if !errors.Is(err, down) || errors.Is(err, ErrDiverged) {
		t.Errorf("got %v", err)
	}
	if _, err := Hashes(func(int64) ([]byte, error) { return make([]byte, 32), nil }).Checkpoint(8); err == nil {
		t.Error("incomplete hashes gave a checkpoint")
	}
}

func TestProofHoldsOnlyForItsEntry(t *testing.T) {
	l := newLog(13)
	for _, size := range []int64{1, 8, 13} {
		c := l.at(size)
		for _, leaf := range l.leaves[:size] {
			var p Proof
			if err := json.Unmarshal(must(json.Marshal(must(l.hashes().Prove(leaf.Seq, c)))), &p); err != nil {
				t.Fatal(err)
			}
			for _, other := range l.leaves {
				if err := p.Check(other.Bytes, c); (err == nil) != (other.Seq == leaf.Seq) {
					t.Errorf("size %d, proof of %d, entry %d: %v", size, leaf.Seq, other.Seq, err)
				}
			}
			if p.Check(bytes.Replace(leaf.Bytes, []byte("ada"), []byte("eve"), 1), c) == nil {
				t.Errorf("edited entry %d passed", leaf.Seq)
			}
		}
		for _, seq := range []int64{0, size + 1} {
			if _, err := l.hashes().Prove(seq, c); err == nil {
				t.Errorf("proved entry %d of %d", seq, size)
			}
		}
	}
	if (Proof{Hashes: [][]byte{{1}}}).Check(l.leaves[0].Bytes, l.at(2)) == nil {
		t.Error("a malformed proof passed")
	}
}
