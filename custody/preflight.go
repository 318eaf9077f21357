package custody

import (
	"slices"
	"strings"

	"github.com/pinward/pinward/custody/internal/graph"
)

// check looks for the faults that would waste one of the number's few calls.
func (w *worker) check() error {
	err := w.checkScopes()
	if err == nil && w.n.WABAID != "" {
		err = w.checkWABA()
	}
	return w.hear(err, func(st *step) error {
		if err != nil {
			return st.setback(err)
		}
		st.enter(phaseRead)
		return nil
	})
}

func (w *worker) checkScopes() error {
	token, err := w.meta.Token(w.ctx)
	switch kind := kindOf(err); {
	case kind == graph.BadRequest || kind == graph.PermissionMissing:
		return nil // Meta will not describe this token; /register will judge it
	case err != nil:
		return err
	case !token.Valid:
		return errTokenNotValid
	case len(token.MissingScopes()) > 0:
		return metaWouldRefuse(graph.PermissionMissing, "The token lacks "+strings.Join(token.MissingScopes(), " and ")+".")
	}
	return nil
}

func (w *worker) checkWABA() error {
	for after := ""; ; {
		page, err := w.meta.Numbers(w.ctx, w.n.WABAID, after)
		if err != nil || slices.ContainsFunc(page.Items, func(n graph.Number) bool { return n.ID == w.n.PhoneNumberID }) {
			return err
		}
		if after = page.After; after == "" {
			return conflict(codeWrongWABA, "Meta does not list the number under its account, "+w.n.WABAID+".",
				"Find in WhatsApp Manager which account has it, and have an admin run `pinward number edit REF --waba-id ID`.")
		}
	}
}
