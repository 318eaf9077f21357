package custody

import (
	"cmp"

	"github.com/pinward/pinward/custody/internal/database"
	"github.com/pinward/pinward/custody/internal/phone"
)

// Whoever owns a row that points at a real number can rotate that number and
// read its PIN. So pointing a row somewhere is guarded like a change of owner.

// checkTwins refuses to connect, for the caller's own eyes, a phone number that
// is in custody for someone else under no Meta id or another. The caller could
// rotate the real number through n, and read its PIN.
func (v *view) checkTwins(n *number) error {
	key, _ := phone.Key(n.DisplayPhoneNumber)
	if key == "" || n.Connection == "" {
		return nil
	}
	twins, err := numbers.List(v.db, `WHERE id <> $1 AND released_at = 0
		AND id IN (SELECT id FROM numbers WHERE phone_key = $2 UNION SELECT number_id FROM former_phones WHERE phone_key = $2)`, n.ID, key)
	for _, twin := range twins {
		err = cmp.Or(err, v.checkNoSelfGrant(twin, n))
	}
	return err
}

// keepFormerPhone remembers a phone number that an edit takes away, so that the
// edit is no way round checkTwins.
func (tx *txn) keepFormerPhone(before, after *number) error {
	if key, _ := phone.Key(after.DisplayPhoneNumber); before.PhoneKey == "" || before.PhoneKey == key {
		return nil
	}
	return tx.db.Exec(`INSERT INTO former_phones VALUES ($1, $2) ON CONFLICT DO NOTHING`, before.PhoneKey, before.ID)
}

// checkMetaID refuses an id that another number has. One that another number
// has given up takes break-glass: whoever owns the new row could rotate the
// real number and read its PIN, without ever having been handed it.
func (v *view) checkMetaID(n *number) error {
	if n.PhoneNumberID == "" {
		return nil
	}
	holder, err := database.Value[string](v.db, `SELECT number_id FROM meta_ids WHERE phone_number_id = $1`, n.PhoneNumberID)
	if err != nil || holder == "" || holder == n.ID {
		return err
	}
	other, err := v.load(holder)
	switch {
	case err != nil:
		return err
	case other.PhoneNumberID == n.PhoneNumberID:
		return conflict(codeDuplicate, "phone_number_id is in custody already.", "See `pinward number show "+other.ID+"`.").on("phone_number_id")
	case !v.breakGlass:
		return denied(codeBreakGlassNeeded,
			"phone_number_id used to belong to the number "+other.ID+", whose owner is "+other.Owner+".",
			"Give the id back to that number, or move it with `pinward number edit --break-glass`.").on("phone_number_id")
	}
	return nil
}

func (tx *txn) takeMetaID(n *number) error {
	if n.PhoneNumberID == "" {
		return nil
	}
	return tx.db.Exec(`INSERT INTO meta_ids VALUES ($1, $2) ON CONFLICT (phone_number_id) DO UPDATE SET number_id = $2`, n.PhoneNumberID, n.ID)
}

// unmappedTwin returns the number that is in custody by this phone number alone.
func (v *view) unmappedTwin(displayPhoneNumber string) (*number, error) {
	key, _ := phone.Key(displayPhoneNumber)
	twins, err := numbers.List(v.db, `WHERE phone_key = $1 AND phone_key <> '' AND phone_number_id = '' AND released_at = 0`, cmp.Or(key, phone.MetaKey(displayPhoneNumber)))
	switch {
	case err != nil || len(twins) == 0:
		return nil, err
	case len(twins) > 1:
		return nil, conflict(codeAmbiguous, "Several numbers in custody have this phone number and no Meta id.", "Give the right one its id with `pinward number edit`.")
	}
	return twins[0], nil
}

// linkRequest is the edit that gives a number in custody the ids that it lacks.
func linkRequest(metaID, waba, connection string) EditRequest {
	return EditRequest{PhoneNumberID: &metaID, WABAID: &waba, Connection: &connection, Reason: "linked by an import or a discovery", linking: true}
}

// link carries out a linkRequest, with all the rights and guards of an edit.
func (g *gate) link(n *number, r EditRequest) (*number, error) {
	if _, err := g.s.Edit(g.ctx, g.Caller, n.ID, r); err != nil {
		return nil, err
	}
	return g.load(n.ID)
}
