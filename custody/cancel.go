package custody

import (
	"context"

	"github.com/pinward/pinward/audit"
	"github.com/pinward/pinward/policies"
)

// Cancel ends an operation between two attempts. What it may have done at Meta
// stays on record: its candidate, and the settle time.
func (s *Service) Cancel(ctx context.Context, c Caller, id, reason string) (Operation, error) {
	cancel := call{Caller: c, right: policies.ViewNumber, action: "operation.cancel", about: byOperation(id), reason: reason}
	return enter(ctx, s, cancel, func(g *gate) (cancelled Operation, err error) {
		err = g.commit(func(tx *txn) error {
			op, err := tx.operation(id)
			if err != nil {
				return err
			}
			if err := tx.require(op.right(), tx.number); err != nil {
				return err
			}
			err = tx.cancel(tx.number, op)
			cancelled = op.Operation
			return err
		})
		return cancelled, err
	})
}

func (tx *txn) cancel(n *number, op *operation) error {
	switch {
	case !op.open():
		return conflict(codeFinished, "The operation has ended already: it "+string(op.State)+".", "Nothing is left to cancel.")
	case !op.Deadline.IsZero():
		return conflict(codeInFlight, "A request to Meta is on its way, and cannot be called back.", "Try again in a moment, once it has been answered or has timed out.")
	}
	st := &step{txn: tx, op: op, n: n}
	st.end(opCancelled, "cancelled by "+tx.Handle)
	if err := st.save(); err != nil {
		return err
	}
	return tx.log(n, audit.Entry{Action: "operation.cancel", Operation: op.ID, Detail: string(op.Kind)})
}
