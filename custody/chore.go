package custody

import (
	"time"

	"github.com/pinward/pinward/custody/internal/database"
)

// ItemState is proposed, pending, done, failed, manual (it takes a person) or
// cancelled.
type ItemState string

const (
	choreProposed ItemState = "proposed"
	chorePending  ItemState = "pending"
	choreDone     ItemState = "done"
	choreFailed   ItemState = "failed"
	choreManual   ItemState = "manual"
)

// The steps of a chore.
const (
	stepVerify   = "verify"
	stepTransfer = "transfer"
	stepRotate   = "rotate"
)

const (
	// choreFallback is when the sweep looks at a chore that nothing has woken.
	choreFallback = 5 * time.Minute
	// maxRotations ends a chase after someone who keeps revealing.
	maxRotations = 3
)

// Item is one number's part in a [Run].
type Item struct {
	Number             string    `json:"number" db:"number_id"`
	PhoneNumberID      string    `json:"phone_number_id,omitempty" db:"phone_number_id"`
	DisplayPhoneNumber string    `json:"display_phone_number,omitempty" db:"display_phone_number"`
	From               string    `json:"from,omitempty" db:"from_owner"`
	To                 string    `json:"to,omitempty" db:"to_owner"`
	State              ItemState `json:"state" db:"state"`
	// Steps are those still to do: verify, transfer, rotate.
	Steps []string `json:"steps" db:"steps"`
	// Operation is the one under way.
	Operation    string   `json:"operation,omitempty" db:"operation_id"`
	Verdict      Verdict  `json:"verdict,omitempty" db:"verdict"`
	Note         string   `json:"note,omitempty" db:"note"`
	Problem      *Problem `json:"problem,omitempty" db:"problem"`
	AuditEntries []int64  `json:"audit_entries" db:"audit_entries"`
}

type chore struct {
	Item
	ID    string `db:"id"`
	RunID string `db:"run_id"`
	// Shed is who must not know the PIN when the chore is done.
	Shed      string `db:"shed"`
	Rotations int    `db:"rotations"`
	// VersionBefore is the PIN that a rotation is to replace.
	VersionBefore string    `db:"version_before"`
	DueAt         time.Time `db:"due_at"`
}

var chores = database.NewTable[chore]("chores", "id")

func newChore(n *number, steps ...string) *chore {
	return &chore{
		Item:          Item{Number: n.ID, PhoneNumberID: n.PhoneNumberID, DisplayPhoneNumber: n.DisplayPhoneNumber, Steps: steps},
		VersionBefore: n.Standing.Current,
	}
}

func (tx *txn) schedule(c *chore) {
	c.State, c.DueAt = chorePending, tx.now
	tx.wake(taskChore, c.ID)
}

// wakeChores is called when something has happened to a number that a chore
// may be waiting for, or that may have put a stopped one right.
func (tx *txn) wakeChores(numberID string) error {
	waiting, err := chores.List(tx.db, `WHERE number_id = $1 AND state IN ('pending', 'failed', 'manual')`, numberID)
	for _, c := range waiting {
		if c.DueAt.IsZero() || c.DueAt.After(tx.now) { // or else it has been woken
			if err := tx.db.Exec(`UPDATE chores SET due_at = $1 WHERE id = $2`, tx.now, c.ID); err != nil {
				return err
			}
			tx.wake(taskChore, c.ID)
		}
	}
	return err
}
