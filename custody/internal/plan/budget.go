package plan

import (
	"fmt"
	"slices"
	"time"
)

// Meta blocks a number for 72 hours after 10 calls to /register or /deregister
// within 72 hours, and after a few wrong PINs. Other tools draw on the same
// allowance and nobody can read it, so Pinward keeps a margin.
const (
	Window      = 72 * time.Hour
	MetaLimit   = 10
	OwnLimit    = 8
	ProbeLimit  = 2
	StrikeLimit = 2
)

// Spend is a row of the ledger. It is written before its one call, and counts
// whatever comes of it.
type Spend struct {
	Operation string    `json:"operation"`
	Until     time.Time `json:"until"`
	Probe     bool      `json:"probe,omitempty"`
	// Strike stays set unless the PIN is known not to have been a wrong guess.
	Strike bool `json:"strike,omitempty"`
}

// Budget rations a number's calls to /register and /deregister.
type Budget struct {
	Ledger    []Spend   `json:"ledger,omitempty"`
	HoldUntil time.Time `json:"hold_until,omitzero"`
	HoldCause string    `json:"hold_cause,omitempty"`
}

// Usage counts the rows of the ledger that have not run out.
type Usage struct {
	Calls, Probes, Strikes int
	// NextRefill is when the oldest of them does.
	NextRefill time.Time
}

// Usage returns what counts at the given time.
func (b *Budget) Usage(now time.Time) (u Usage) {
	for _, spend := range b.Ledger {
		if !now.Before(spend.Until) {
			continue
		}
		if u.Calls++; u.Calls == 1 {
			u.NextRefill = spend.Until
		}
		if spend.Probe {
			u.Probes++
		}
		if spend.Strike {
			u.Strikes++
		}
	}
	return u
}

// Spend adds a row to the ledger, and drops those that have run out.
func (b *Budget) Spend(spend Spend, now time.Time) {
	b.Ledger = slices.DeleteFunc(b.Ledger, func(s Spend) bool { return !now.Before(s.Until) })
	b.Ledger = append(b.Ledger, spend)
}

// Refund lifts the strike of an operation's latest call. The call still counts.
func (b *Budget) Refund(operation string) {
	for i, spend := range slices.Backward(b.Ledger) {
		if spend.Operation == operation {
			b.Ledger[i].Strike = false
			return
		}
	}
}

// Hold bars every call until the given time. It never shortens a hold.
func (b *Budget) Hold(until time.Time, cause string) {
	if until.After(b.HoldUntil) {
		b.HoldUntil, b.HoldCause = until, cause
	}
}

// OnHold reports whether Meta has asked for no calls at this time.
func (b *Budget) OnHold(now time.Time) bool { return now.Before(b.HoldUntil) }

// whyNoProbe returns what in the budget bars a probe, or "".
func (b *Budget) whyNoProbe(now time.Time) string {
	switch used := b.Usage(now); {
	case b.OnHold(now):
		return fmt.Sprintf("the number is on hold until %s (%s)", Clock(b.HoldUntil), b.HoldCause)
	case used.Strikes > 0:
		return "a PIN sent in the last 72 hours may have been wrong, and another wrong one could lock the number"
	case used.Probes >= ProbeLimit:
		return fmt.Sprintf("both of the %d probes allowed in 72 hours are spent", ProbeLimit)
	case used.Calls >= OwnLimit-ProbeLimit:
		return "the few /register calls left in these 72 hours are kept for an outage"
	}
	return ""
}

// Clock spells a time for a message.
func Clock(t time.Time) string { return t.UTC().Format("2006-01-02 15:04 MST") }
