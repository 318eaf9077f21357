package custody

import (
	"slices"

	"github.com/pinward/pinward/custody/internal/database"
)

// outside stands, in place of a handle, for whoever had a PIN in a file or
// another system. No handle can have its brackets.
const outside = "(outside)"

// knower records that someone has seen or supplied a version. Nobody is ever
// taken to have forgotten one.
type knower struct {
	NumberID  string `db:"number_id"`
	VersionID string `db:"version_id"`
	Handle    string `db:"handle"`
}

var knowers = database.NewTable[knower]("knowers", "number_id", "version_id", "handle")

// knowledge is who knows which of one number's versions.
type knowledge []*knower

func (v *view) knowledgeOf(numberID string) (knowledge, error) {
	return knowers.List(v.db, `WHERE number_id = $1`, numberID)
}

// of returns who knows any of the versions.
func (k knowledge) of(versions ...string) (handles []string, knownOutside bool) {
	handles = []string{}
	for _, row := range k {
		switch {
		case !slices.Contains(versions, row.VersionID):
		case row.Handle == outside:
			knownOutside = true
		default:
			handles = append(handles, row.Handle)
		}
	}
	slices.Sort(handles)
	return slices.Compact(handles), knownOutside
}

func (k knowledge) has(handle, version string) bool {
	return slices.ContainsFunc(k, func(row *knower) bool { return row.Handle == handle && row.VersionID == version })
}

// knows reports whether handle knows a PIN that Meta may hold for n.
func (v *view) knows(handle string, n *number) (bool, error) {
	known, err := v.knowledgeOf(n.ID)
	handles, _ := known.of(n.Standing.Held()...)
	return slices.Contains(handles, handle), err
}

func (tx *txn) learn(handle, numberID string, versions ...string) error {
	for _, id := range versions {
		if err := knowers.Ensure(tx.db, &knower{numberID, id, handle}); err != nil {
			return err
		}
	}
	return nil
}

// supply stores a version whose digits came from the caller.
func (tx *txn) supply(v *version) error {
	if err := versions.Ensure(tx.db, v); err != nil {
		return err
	}
	if v.Source == sourceImported {
		if err := tx.learn(outside, v.NumberID, v.ID); err != nil {
			return err
		}
	}
	return tx.learn(tx.Handle, v.NumberID, v.ID)
}

// leaversWhoKnow returns the offboarded people who know any of the versions.
func (v *view) leaversWhoKnow(numberID string, versions ...string) ([]string, error) {
	known, err := knowers.List(v.db, `WHERE number_id = $1 AND handle IN (SELECT handle FROM people WHERE offboarded_at > 0)`, numberID)
	leavers, _ := knowledge(known).of(versions...)
	return leavers, err
}
