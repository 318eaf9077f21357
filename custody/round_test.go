package custody

import (
	"errors"
	"testing"

	"github.com/pinward/pinward/audit"
	"github.com/pinward/pinward/custody/internal/database"
	"github.com/pinward/pinward/policies"
)

func TestFailingCallLeavesTheRestOfItsBatch(t *testing.T) {
	onBoth(t, func(h *harness) {
		var batch []*write
		add := func(name string, end func(*txn) error) {
			batch = append(batch, &write{call: &call{Caller: system, action: "batch"}, done: make(chan struct{}), fn: func(tx *txn) error {
				return errors.Join(errOf(tx.name(name)), tx.log(nil, audit.Entry{Target: name}), end(tx))
			}})
		}
		add("kept-1", func(*txn) error { return nil })
		add("undone-1", func(*txn) error { return changedMeanwhile() })
		add("undone-2", func(tx *txn) error { return people.Insert(tx.db, &person{Handle: "kept-1"}) })
		add("undone-3", func(*txn) error { panic("a fault") })
		add("kept-2", func(*txn) error { return nil })
		h.s.commitBatch(batch)

		var failed []bool
		for _, w := range batch {
			failed = append(failed, w.err != nil)
		}
		equal(h, "failed", failed, []bool{false, true, true, true, false})
		stored := must(database.Column[string](h.s.db.Reader(h.ctx), `SELECT handle FROM people WHERE handle LIKE '%-_' ORDER BY handle`))(h)
		equal(h, "rows", stored, []string{"kept-1", "kept-2"})
		log := h.entries(AuditFilter{Action: "batch"})
		equal(h, "entries", len(log), 2)
		equal(h, "targets", []string{log[0].Target, log[1].Target}, stored)
		equal(h, "seq", log[1].Seq, log[0].Seq+1)
	})
}

// turn is a call of Pinward's own, for a round that a test puts together.
func turn(right policies.Action, fn func(*txn) error) *write {
	return &write{call: &call{Caller: system, right: right}, done: make(chan struct{}), fn: fn}
}

func TestHeadCountsEveryRoundThatEditsARow(t *testing.T) {
	onBoth(t, func(h *harness) {
		p := &person{Handle: "bo"}
		for _, c := range []struct {
			name  string
			fn    func(*txn) error
			edits int64
		}{
			{"an entry", func(tx *txn) error { return tx.log(nil, audit.Entry{}) }, 0},
			{"an insert", func(tx *txn) error { return people.Insert(tx.db, p) }, 0},
			{"an update", func(tx *txn) error { return people.Update(tx.db, p) }, 1},
			{"a statement", func(tx *txn) error { return tx.db.Exec(`UPDATE people SET service = FALSE`) }, 1},
			{"a query that writes", func(tx *txn) error {
				return errOf(database.Value[string](tx.db, `DELETE FROM people WHERE handle = 'bo' RETURNING handle`))
			}, 1},
		} {
			var nextSaw int64
			before, first := h.s.edits.Load(), turn(policies.Enter, c.fn)
			h.s.commitBatch([]*write{first, turn(policies.Enter, func(tx *txn) error { nextSaw = tx.edits; return nil })})
			h.ok(first.err)
			stored := must(database.Value[int64](h.s.db.Reader(h.ctx), `SELECT edits FROM audit_head`))(h)
			equal(h, "after "+c.name, []int64{nextSaw - before, stored - before}, []int64{c.edits, c.edits})
		}
	})
}

func TestLaterCallsOfARoundSeeWhoWasShownAPIN(t *testing.T) {
	onBoth(t, func(h *harness) {
		n := h.number()
		show := func(handle string, end error) *write {
			w := turn(policies.Reveal, func(tx *txn) error { return errors.Join(errOf(tx.disclose(h.row(n), []string{n.Version})), end) })
			w.call.Handle = handle
			return w
		}
		var seen []string
		h.s.commitBatch([]*write{
			show("first", nil),
			show("refused", changedMeanwhile()),
			turn(policies.Enter, func(tx *txn) error {
				known, err := tx.knowledgeOf(n.ID)
				seen, _ = known.of(n.Version)
				return errors.Join(err, changedMeanwhile()) // undoing this call must not undo the reveal
			}),
			show("last", nil),
		})
		equal(h, "within the round", seen, []string{asAdmin.Handle, "first"})
		equal(h, "after it", h.show(n).KnownBy, []string{asAdmin.Handle, "first", "last"})
	})
}
