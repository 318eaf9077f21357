package custody

import (
	"cmp"
	"context"
	"crypto/hmac"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/pinward/pinward/audit"
	"github.com/pinward/pinward/custody/internal/database"
	"github.com/pinward/pinward/custody/internal/graph"
	"github.com/pinward/pinward/custody/internal/phone"
	"github.com/pinward/pinward/custody/internal/plan"
	"github.com/pinward/pinward/custody/internal/redacted"
	"github.com/pinward/pinward/custody/internal/secrets"
)

// eventMemory outlasts the seven days for which Meta repeats an event.
const eventMemory = 8 * 24 * time.Hour

// Notice is something that Meta has said about a number: its kind, its detail,
// and since when.
type Notice = plan.Notice

// Webhook is a request that claims to come from Meta.
type Webhook struct {
	Connection string
	// Signature is the header X-Hub-Signature-256.
	Signature string
	Body      []byte
	RequestID string
	Source    string
}

// notFromMeta is the same for every cause, and is not audited: anyone at all
// can send such a request.
func notFromMeta() *Problem {
	return denied(codeBadSignature, "The request does not prove that it comes from Meta.",
		"Check that the connection in the URL holds the app's secret and the verify token given to Meta.")
}

func (s *Service) webhookSecrets(ctx context.Context, connection string) (secrets.Credentials, error) {
	_, credentials, err := s.credentials(ctx, connection)
	if err != nil && !is(err, codeNotFound) {
		return credentials, problemOf(err)
	}
	return credentials, nil
}

// Handshake checks the verify token with which Meta subscribes a connection.
func (s *Service) Handshake(ctx context.Context, connection, verifyToken string) error {
	c, err := s.webhookSecrets(ctx, connection)
	if err == nil && (c.VerifyToken.IsZero() || !c.VerifyToken.Equal(redacted.New(verifyToken))) {
		return notFromMeta()
	}
	return err
}

// Receive takes in the events of a webhook that bears the connection's
// signature. One app serves many connections from one URL, so an event may be
// about any number. After an error Meta sends them all again, which is safe.
func (s *Service) Receive(ctx context.Context, w Webhook) error {
	c, err := s.webhookSecrets(ctx, w.Connection)
	if err != nil {
		return err
	}
	if c.AppSecret.IsZero() || !hmac.Equal([]byte(fold(w.Signature)), []byte(signature(c.AppSecret.Expose(), w.Body))) {
		return notFromMeta()
	}
	events, ok := graph.ParseWebhook(w.Body)
	if !ok {
		return invalid("body", "is not JSON")
	}
	from := system
	from.RequestID, from.Source = w.RequestID, w.Source
	_, err = enter(ctx, s, call{Caller: from, action: "meta.event", target: c.Connection}, func(g *gate) (none struct{}, err error) {
		for batch := range slices.Chunk(events, 100) {
			if err := g.commit(func(tx *txn) error { return tx.receive(batch) }); err != nil {
				return none, err
			}
		}
		return none, nil
	})
	return err
}

func (tx *txn) receive(events []graph.Event) error {
	for _, e := range events {
		first, err := database.Value[string](tx.db, `INSERT INTO webhook_events VALUES ($1, $2) ON CONFLICT DO NOTHING RETURNING digest`, e.Digest, tx.now)
		if err != nil {
			return err
		}
		if first == "" {
			continue
		}
		if e.Time.IsZero() || e.Time.After(tx.now.Add(time.Hour)) {
			e.Time = tx.now
		}
		if err := tx.receiveOne(e); err != nil {
			return err
		}
		if e.StopsMessages {
			if err := tx.surveyUnplaced(); err != nil {
				return err
			}
		}
	}
	return nil
}

func (tx *txn) receiveOne(e graph.Event) (err error) {
	what := fmt.Sprintf("%s %s at %s", e.Field, e.Name, e.Time.Format(time.RFC3339))
	var concerned []*number
	switch {
	case e.Field == graph.AccountEvent && e.WABA != "":
		concerned, err = numbers.List(tx.db, `WHERE waba_id = $1 ORDER BY id`, e.WABA)
	case e.Field != graph.AccountEvent && e.Phone != "":
		concerned, err = tx.withPhone(phone.MetaKey(e.Phone))
	}
	switch concerned = slices.DeleteFunc(concerned, (*number).released); {
	case err != nil:
		return err
	case len(concerned) == 0:
		return tx.log(nil, audit.Entry{Detail: what + ": about no number in custody"})
	case len(concerned) > 1 && e.Field != graph.AccountEvent:
		text := fmt.Sprintf("Meta announced %s for +%s, which matches %d numbers in custody. None was changed: verify each.", what, e.Phone, len(concerned))
		if err := tx.alert(nil, "webhook.ambiguous", e.Digest, text); err != nil {
			return err
		}
		return tx.log(nil, audit.Entry{Outcome: audit.Refused, Code: string(codeAmbiguous), Detail: text})
	}
	for _, n := range concerned {
		detail := what + ": no change"
		if n.hear(e, tx.now) {
			detail = what + ": " + cmp.Or(e.Detail, "taken in")
		}
		if err := tx.log(n, audit.Entry{Detail: detail, OnBehalfOf: e.Requester}); err != nil {
			return err
		}
		if err := tx.save(n); err != nil {
			return err
		}
	}
	return nil
}

// hear applies an event, and reports whether it was known and still mattered.
func (n *number) hear(e graph.Event, now time.Time) bool {
	because := func(sentence string) string { return strings.TrimSpace(sentence + " " + e.Detail) }
	switch e.Name {
	case "PIN_CHANGED", "PIN_REQUEST_SUCCESS":
		n.Board.Withdraw(plan.ResetRequested, e.Time)
		return n.Standing.Announced(e.Name == "PIN_REQUEST_SUCCESS", e.Time, now)
	case "PIN_RESET_REQUEST":
		return n.Board.Post(plan.ResetRequested, "Someone ("+cmp.Or(e.Requester, "unnamed")+") has asked Meta to turn two-step verification off.", e.Time)
	case "ACCOUNT_VIOLATION", "ACCOUNT_RESTRICTION", "DISABLED_UPDATE", "ACCOUNT_DELETED":
		if e.StopsMessages {
			return n.Board.Post(plan.Restricted, because("Meta has restricted the account ("+e.Name+")."), e.Time)
		}
		if e.Reinstates && n.Connection == "" {
			return n.Board.Withdraw(plan.Restricted, e.Time) // its health cannot be read
		}
		if e.Reinstates {
			n.WatchAt = now // its health has the last word
			return true
		}
		return n.Board.Post(plan.Violation, because("Meta has warned the account ("+e.Name+")."), e.Time)
	case "PARTNER_REMOVED":
		return n.Board.Post(plan.PartnerRemoved, "A partner was removed from the account; its tokens may stop working.", e.Time)
	case "PARTNER_ADDED":
		return n.Board.Withdraw(plan.PartnerRemoved, e.Time)
	case "REJECTED":
		return n.Board.Post(plan.NameRejected, because("Meta has rejected a display name."), e.Time)
	case "APPROVED":
		return n.Board.Withdraw(plan.NameRejected, e.Time)
	}
	return false
}

func (tx *txn) forgetOldEvents() error {
	return tx.db.Exec(`DELETE FROM webhook_events WHERE received_at < $1`, tx.now.Add(-eventMemory))
}
