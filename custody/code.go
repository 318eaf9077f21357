package custody

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/pinward/pinward/audit"
	"github.com/pinward/pinward/custody/internal/graph"
	"github.com/pinward/pinward/custody/internal/plan"
	"github.com/pinward/pinward/custody/internal/redacted"
	"github.com/pinward/pinward/policies"
)

const (
	codeLifetime  = 10 * time.Minute
	codeVersusPIN = "The code is what Meta has just sent by SMS or call, and works once; the PIN is the lasting one, which Pinward supplies itself."
)

// OutstandingCode is a verification code that Meta has sent and nobody has
// entered. Pinward never holds its digits.
type OutstandingCode struct {
	Method      string    `json:"method"`
	RequestedBy string    `json:"requested_by"`
	ExpiresAt   time.Time `json:"expires_at"`
}

func (n *number) outstandingCode(now time.Time) *OutstandingCode {
	if n.OutstandingCode == nil || !now.Before(n.OutstandingCode.ExpiresAt) {
		return nil
	}
	return n.OutstandingCode
}

// CodeRequest asks Meta for a code that proves who holds a number.
type CodeRequest struct {
	// Method is "sms", the default, or "voice".
	Method string `json:"method,omitempty"`
	// Language is "en_US" by default.
	Language string `json:"language,omitempty"`
	// Replace voids the outstanding code. Only whoever requested it, or the
	// owner, can.
	Replace     bool   `json:"replace,omitempty"`
	AccessToken Secret `json:"access_token,omitzero"`
}

// RequestCode has Meta send a verification code. A new code voids the last, so
// the number is reserved first, and a colleague is told who is waiting for one.
func (s *Service) RequestCode(ctx context.Context, c Caller, ref string, r CodeRequest) (Number, error) {
	return enter(ctx, s, call{Caller: c, right: policies.Register, action: "code.request", about: byRef(ref)}, func(g *gate) (Number, error) {
		code := &OutstandingCode{cmp.Or(fold(r.Method), "sms"), g.Handle, g.now.Add(codeLifetime)}
		if code.Method != "sms" && code.Method != "voice" {
			return Number{}, invalid("method", "must be sms or voice")
		}
		meta, err := s.sessionFor(ctx, g.number, r.AccessToken)
		if err != nil {
			return Number{}, err
		}
		var replaced *OutstandingCode
		err = g.commit(func(tx *txn) error {
			replaced = tx.number.outstandingCode(tx.now)
			return tx.reserveCode(code, replaced, r.Replace)
		})
		if err != nil {
			return Number{}, err
		}
		err = meta.RequestCode(ctx, g.number.PhoneNumberID, strings.ToUpper(code.Method), cmp.Or(r.Language, "en_US"))
		if graph.OutcomeOf(err) == graph.Refused { // after any other failure, a code may be on its way
			return Number{}, cmp.Or(g.setCode(replaced), err)
		}
		if err != nil {
			return Number{}, err
		}
		return g.describeAnew(g.number.ID)
	})
}

func (tx *txn) reserveCode(code, outstanding *OutstandingCode, replace bool) error {
	n := tx.number
	if err := n.checkKept(); err != nil {
		return err
	}
	if o := outstanding; o != nil && (!replace || tx.Handle != o.RequestedBy && tx.Handle != n.Owner) {
		return conflict(codeOutstanding,
			fmt.Sprintf("%s has requested a code by %s, good until %s. Another would void it.", o.RequestedBy, o.Method, plan.Clock(o.ExpiresAt)),
			"Give it to `pinward code enter REF`. If it never came, they or the owner can run `pinward code request REF --replace`.")
	}
	n.OutstandingCode = code
	if err := tx.save(n); err != nil {
		return err
	}
	return tx.log(n, audit.Entry{Outcome: audit.Started, Detail: "by " + code.Method})
}

func (g *gate) setCode(code *OutstandingCode) error {
	return g.commit(func(tx *txn) error {
		tx.number.OutstandingCode = code
		return tx.save(tx.number)
	})
}

// CodeEntry is a verification code, with or without its hyphen.
type CodeEntry struct {
	Code        Secret `json:"code"`
	AccessToken Secret `json:"access_token,omitzero"`
}

// EnterCode passes a verification code to Meta. A register that was waiting
// for it goes on, with the same PIN.
func (s *Service) EnterCode(ctx context.Context, c Caller, ref string, r CodeEntry) (Number, error) {
	return enter(ctx, s, call{Caller: c, right: policies.Register, action: "code.enter", about: byRef(ref)}, func(g *gate) (Number, error) {
		meta, err := s.sessionFor(ctx, g.number, r.AccessToken)
		if err != nil {
			return Number{}, err
		}
		code, err := redacted.ParsePIN(strings.NewReplacer("-", "", " ", "").Replace(trim(r.Code).Expose()))
		if err != nil {
			return Number{}, invalid("code", "must be the six digits from Meta's SMS or call")
		}
		// A bad token or an outage at Meta should not cost the code.
		if _, err := meta.Number(ctx, g.number.PhoneNumberID); err != nil {
			return Number{}, err
		}
		if err := g.useCode(code); err != nil {
			return Number{}, err
		}
		if err := meta.VerifyCode(ctx, g.number.PhoneNumberID, code.Text); err != nil {
			return Number{}, err
		}
		var resumed string
		err = g.commit(func(tx *txn) (err error) {
			resumed, err = tx.proved(!r.AccessToken.IsZero())
			return err
		})
		if err != nil {
			return Number{}, err
		}
		if resumed != "" && !r.AccessToken.IsZero() {
			s.carry(resumed, r.AccessToken)
		}
		return g.describeAnew(g.number.ID)
	})
}

// useCode uses up the outstanding code, unless what was typed is a PIN. Saying
// so shows the PIN, which is therefore recorded as knowledge. Every other entry
// costs the code, whatever Meta then answers, so this is no way to search for it.
func (g *gate) useCode(typed PIN) error {
	rows, pins, err := g.s.history(g.ctx, g.number.ID)
	if err != nil {
		return err
	}
	var refusal error
	err = g.commit(func(tx *txn) error {
		n, i := tx.number, slices.IndexFunc(pins, typed.Equal)
		if n.outstandingCode(tx.now) == nil {
			return conflict(codeNoCode, "No code is outstanding for this number. "+codeVersusPIN, "Run `pinward code request REF`.")
		}
		if i < 0 || !slices.Contains(n.Standing.Held(), rows[i].ID) {
			n.OutstandingCode = nil
			return tx.save(n)
		}
		refusal = conflict(codeCodeIsNotPIN, "That is the number's PIN, not the code. "+codeVersusPIN,
			"Run `pinward code enter REF` with the digits from the SMS or call.").on("code")
		if err := tx.learn(tx.Handle, n.ID, rows[i].ID); err != nil {
			return err
		}
		return tx.log(n, audit.Entry{Action: "pin.known", Versions: []string{rows[i].ID}, Detail: "typed as a verification code"})
	})
	return cmp.Or(err, refusal)
}

// proved records that ownership is proved, and returns the id of the register
// that this lets go on, if any.
func (tx *txn) proved(suppliedToken bool) (string, error) {
	n := tx.number
	n.OutstandingCode = nil
	if err := tx.save(n); err != nil {
		return "", err
	}
	if err := tx.log(n, audit.Entry{Operation: n.OpenOperation}); err != nil || n.OpenOperation == "" {
		return "", err
	}
	op, err := tx.operation(n.OpenOperation)
	if err != nil || op.WaitingFor != waitingForCode {
		return "", err
	}
	op.State, op.WaitingFor, op.DueAt, op.Problem, op.Detail = Running, "", tx.now, nil, "ownership is proved"
	op.Orders.SuppliedToken = suppliedToken
	tx.dispatch(op)
	return op.ID, operations.Update(tx.db, op)
}
