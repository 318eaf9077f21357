package custody

import (
	"fmt"
	"strings"
	"testing"

	"github.com/pinward/pinward/custody/internal/plan"
	"github.com/pinward/pinward/custody/internal/redacted"
	"github.com/pinward/pinward/custody/sandbox"
)

func rowFor(metaID, pin string) ImportRow {
	return ImportRow{PhoneNumberID: metaID, PIN: redacted.New(pin), Owner: asOwner.Handle, Connection: "main"}
}

func (h *harness) imports(dryRun bool, rows []ImportRow, want ...ImportOutcome) []ImportResult {
	h.Helper()
	results := must(h.s.Import(h.ctx, asAdmin, ImportRequest{Rows: rows, DryRun: dryRun}))(h)
	for i, r := range results {
		equal(h, fmt.Sprintf("row %d (%+v)", i, r.Problem), r.Outcome, want[i])
	}
	return results
}

func (h *harness) importsOne(row ImportRow, want ImportOutcome) ImportResult {
	h.Helper()
	return h.imports(false, []ImportRow{row}, want)[0]
}

func TestImportAddsAndNeverReplaces(t *testing.T) {
	onBoth(t, func(h *harness) {
		h.scenario("a dry run, a run, and a second run", func() {
			bare, kept := h.enrol(EnrolRequest{PhoneNumberID: h.atMeta(), Connection: "main"}), h.number()
			rows := []ImportRow{
				{DisplayPhoneNumber: strings.Replace(bare.DisplayPhoneNumber, "650-", "(650) ", 1), PIN: redacted.New(firstPIN), Owner: "bob", Connection: "main"},
				rowFor(h.atMeta(), firstPIN), rowFor(kept.PhoneNumberID, otherPIN), rowFor(h.atMeta(), "48151"),
				{DisplayPhoneNumber: "+1 202-555-0142", PIN: redacted.New(otherPIN), Owner: "bob"},
			}
			h.imports(true, rows, rowPINAdded, rowEnrolled, rowConflict, rowRefused, rowEnrolled)
			equal(h, "numbers after a dry run", len(h.listed(asAdmin, NumberFilter{})), 2)
			equal(h, "state after a dry run", h.show(bare).PINState, plan.Missing)

			results := h.imports(false, rows, rowPINAdded, rowEnrolled, rowConflict, rowRefused, rowEnrolled)
			for _, i := range []int{0, 1} {
				n := h.show(Number{ID: results[i].Number})
				equal(h, "imported", fmt.Sprintln(n.PINState, n.KnownOutside, n.KnownBy, n.Owner), "unverified true [admin@example.com] ada@example.com\n")
				equal(h, "PIN", h.reveal(asOwner, n), []string{firstPIN})
			}
			h.says(results[0].Note, "handover")
			equal(h, "the PIN in custody", h.reveal(asOwner, kept), []string{firstPIN})

			before := must(h.s.Numbers(h.ctx, asAdmin, NumberFilter{}, Paging{}))(h)
			h.imports(false, rows, rowUnchanged, rowUnchanged, rowConflict, rowRefused, rowUnchanged)
			equal(h, "after a second run", must(h.s.Numbers(h.ctx, asAdmin, NumberFilter{}, Paging{}))(h), before)
		})
		h.scenario("one number in several rows", func() {
			id := h.atMeta()
			byPhone := ImportRow{DisplayPhoneNumber: fmt.Sprintf("+1650253%04d", h.lastID), PIN: redacted.New(firstPIN), Connection: "main"}
			h.imports(false, []ImportRow{byPhone, rowFor(id, "")}, rowPINAdded, rowEnrolled)
		})
		h.scenario("by phone number, then by id, then after a rotation", func() {
			id := h.atMeta()
			first := h.importsOne(ImportRow{DisplayPhoneNumber: fmt.Sprintf("+1650253%04d", h.lastID), PIN: redacted.New(firstPIN), Owner: "bob"}, rowEnrolled)
			linked := h.importsOne(rowFor(id, firstPIN), rowLinked)
			equal(h, "the number and its id", linked.Number+linked.PhoneNumberID, first.Number+id)
			h.ended(h.rotate(Number{ID: first.Number}), opSucceeded, "confirmed")
			h.says(h.importsOne(rowFor(id, firstPIN), rowUnchanged).Note, "replaced since")
		})
		h.scenario("two ids for one phone number", func() {
			twin := h.enrol(EnrolRequest{DisplayPhoneNumber: "+1 202-555-0188"})
			same := func(m *sandbox.Number) { m.DisplayPhoneNumber, m.PIN = twin.DisplayPhoneNumber, "" }
			rows := []ImportRow{rowFor(h.atMeta(same), ""), rowFor(h.atMeta(same), "")}
			must(h.s.Import(h.ctx, asAdmin, ImportRequest{Rows: rows}))(h)
			h.imports(false, rows, rowUnchanged, rowUnchanged)
		})
		h.scenario("what is refused names its cause", func() {
			kept := h.number()
			for cause, row := range map[string]ImportRow{
				"rounded":           rowFor("1048581234567890", firstPIN),
				"all digits":        rowFor("1.04858E+14", firstPIN),
				"is required":       {PIN: redacted.New(firstPIN)},
				"no number in cust": {DisplayPhoneNumber: "+1 202-555-0111", Owner: "bob", Connection: "main"},
				"with this id":      {PhoneNumberID: kept.PhoneNumberID, DisplayPhoneNumber: "+1 202-555-0111"},
			} {
				h.says(h.importsOne(row, rowRefused).Problem.Detail, cause)
			}
			const genuine = "2048581234567890"
			h.atMeta(func(m *sandbox.Number) { m.ID = genuine })
			h.importsOne(rowFor(genuine, firstPIN), rowEnrolled)
		})
	})
}

func TestImportCompletesNumbersInCustody(t *testing.T) {
	onBoth(t, func(h *harness) {
		inAccount := func(row ImportRow, waba string) ImportRow { row.WABAID = waba; return row }
		offline := func(row ImportRow) ImportRow { row.Connection = ""; return row }
		h.scenario("a connection, and then an account", func() {
			row := rowFor(h.atMeta(), firstPIN)
			n := Number{ID: h.importsOne(offline(row), rowEnrolled).Number}
			h.imports(true, []ImportRow{row}, rowLinked)
			equal(h, "connection after a dry run", h.show(n).Connection, "")
			h.importsOne(row, rowLinked)
			h.importsOne(row, rowUnchanged)
			h.importsOne(inAccount(row, sandbox.DefaultWABA), rowLinked)
			h.says(h.importsOne(inAccount(row, otherWABA), rowUnchanged).Note, "account stays "+sandbox.DefaultWABA)
			row.Connection = "mistyped"
			h.says(h.importsOne(row, rowUnchanged).Note, "connection stays "+h.show(n).Connection)
			h.ended(h.rotate(n), opSucceeded, "confirmed")
		})
		h.scenario("only with the safeguards of an edit", func() {
			others := h.enrol(EnrolRequest{DisplayPhoneNumber: "+1 202-555-0177", PIN: pinOf(firstPIN)})
			id := h.atMeta(func(m *sandbox.Number) { m.DisplayPhoneNumber = others.DisplayPhoneNumber })
			own := h.enrol(EnrolRequest{PhoneNumberID: id, Owner: asAdmin.Handle})
			unknown := h.enrol(EnrolRequest{PhoneNumberID: "1048581234567890"})
			for _, dryRun := range []bool{true, false} {
				results := h.imports(dryRun, []ImportRow{rowFor(id, ""), rowFor(unknown.PhoneNumberID, "")}, rowRefused, rowRefused)
				equal(h, "problem", results[0].Problem.Code, codeBreakGlassNeeded)
				h.says(results[1].Problem.Detail, "rounded")
			}
			_, found := h.discovers(DiscoverRequest{Owner: "cy"}, map[DiscoveryOutcome]int{foundInCustody: 1, foundRefused: 1})
			equal(h, "problem of a discovery", found[id].Problem.Code, codeBreakGlassNeeded)
			equal(h, "connections", h.show(own).Connection+h.show(unknown).Connection, "")
		})
		h.scenario("an account's id that may be rounded", func() {
			const rounded, genuine = "1022901293403980", "2022901293403980"
			fresh, kept := inAccount(rowFor(h.atMeta(), firstPIN), rounded), inAccount(rowFor(h.number().PhoneNumberID, ""), rounded)
			for _, dryRun := range []bool{true, false} {
				for _, r := range h.imports(dryRun, []ImportRow{fresh, kept}, rowRefused, rowRefused) {
					equal(h, "column", r.Problem.Field, "waba_id")
					h.says(r.Problem.Detail, "rounded")
				}
			}
			h.says(h.importsOne(offline(fresh), rowEnrolled).Note, "waba_id")
			h.importsOne(fresh, rowRefused)
			equal(h, "account once mended", h.show(Number{ID: h.importsOne(inAccount(fresh, sandbox.DefaultWABA), rowLinked).Number}).WABAID, sandbox.DefaultWABA)

			var rows []ImportRow
			for range 2 {
				rows = append(rows, inAccount(rowFor(h.atMeta(func(m *sandbox.Number) { m.WABA = genuine }), firstPIN), genuine))
			}
			equal(h, "reads of the account", h.callsIn(func() { h.imports(false, rows, rowEnrolled, rowEnrolled) })[sandbox.ListNumbers], 1)
		})
	})
}

func TestImportIsNoWayToSearchForAPIN(t *testing.T) {
	onBoth(t, func(h *harness) {
		unseen := func() (Number, string) {
			n := h.number()
			h.rotate(n)
			return n, h.metaHolds(n).PIN
		}
		n, pin := unseen()
		h.imports(true, []ImportRow{rowFor(n.PhoneNumberID, pin)}, rowUnchanged)
		equal(h, "known after a match", h.show(n).KnownBy, []string{asAdmin.Handle})

		n, pin = unseen()
		for range maxMisses {
			h.says(h.imports(true, []ImportRow{rowFor(n.PhoneNumberID, "123456")}, rowConflict)[0].Problem.Detail, "differs")
		}
		right, wrong := h.importsOne(rowFor(n.PhoneNumberID, pin), rowConflict), h.importsOne(rowFor(n.PhoneNumberID, "123456"), rowConflict)
		equal(h, "the answer to the right PIN", right, wrong)
		equal(h, "known", h.show(n).KnownBy, []string{})
	})
}
