package sandbox

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"
)

// Effect is what a fault does to a call.
type Effect string

const (
	// Refuse answers with a Graph error. It is the default.
	Refuse Effect = "refuse"
	// Hang answers nothing until the client gives up or the sandbox closes.
	Hang Effect = "hang"
	// LoseReply applies the call and drops the connection.
	LoseReply Effect = "lose_reply"
	// LandLate drops the connection now, and applies the call at [Meta.Land]
	// or after Delay, under the rules that hold then.
	LandLate Effect = "land_late"
	// RawReply answers with Status and Body.
	RawReply Effect = "raw_reply"
)

var effects = []Effect{Refuse, Hang, LoseReply, LandLate, RawReply}

// Fault makes matching calls go wrong. Of several that match, the one injected
// first acts.
type Fault struct {
	// Kind and Number select calls. Empty matches any.
	Kind   Kind   `json:"kind"`
	Number string `json:"number"`
	// Skip lets that many matching calls through first.
	Skip int `json:"skip"`
	// Times is how many calls to affect. Zero means all, until ClearFaults.
	Times int `json:"times"`

	Effect Effect `json:"effect"`
	// Apply carries the call out before a Refuse, Hang or RawReply.
	Apply bool `json:"apply"`

	// Code, Subcode and Message make the error of a Refuse. UserMessage is its
	// error_user_msg, and Details its error_data.details.
	Code        int    `json:"code"`
	Subcode     int    `json:"subcode"`
	Message     string `json:"message"`
	UserMessage string `json:"user_message"`
	Details     string `json:"details"`
	// Status defaults to the code's usual one for Refuse, and 200 for RawReply.
	Status int    `json:"status"`
	Body   string `json:"body"`
	// Delay is when a LandLate lands by itself, by Options.Now. Zero is never.
	Delay time.Duration `json:"-"`
}

// Inject adds a fault. It panics on an unknown Kind or Effect, a negative
// count or an impossible Status.
func (m *Meta) Inject(f Fault) {
	must(f.validate())
	f.Effect = cmp.Or(f.Effect, Refuse)
	m.lock()
	defer m.mu.Unlock()
	m.faults = append(m.faults, &f)
}

// ClearFaults removes every fault. Calls that already hang go on hanging, and
// writes already held back can still land.
func (m *Meta) ClearFaults() {
	m.lock()
	defer m.mu.Unlock()
	m.faults = nil
}

func (f *Fault) validate() error {
	switch {
	case f.Kind != "" && !slices.Contains(kinds, f.Kind):
		return fmt.Errorf("kind must be one of %v", kinds)
	case f.Effect != "" && !slices.Contains(effects, f.Effect):
		return fmt.Errorf("effect must be one of %v", effects)
	case f.Skip < 0 || f.Times < 0 || f.Delay < 0:
		return errors.New("skip, times and delay cannot be negative")
	case f.Status != 0 && (f.Status < 200 || f.Status > 599):
		return errors.New("status must be from 200 to 599")
	}
	return nil
}

// takeFault spends one use of the fault for r. Its Effect is empty if none acts.
func (m *Meta) takeFault(r *request) Fault {
	for i, f := range m.faults {
		if !r.matches(f.Kind, f.Number) {
			continue
		}
		if f.Skip > 0 {
			f.Skip--
			continue
		}
		if f.Times == 1 {
			m.faults = slices.Delete(m.faults, i, i+1)
		}
		f.Times = max(f.Times-1, 0)
		return *f
	}
	return Fault{}
}

func (f *Fault) appliesNow() bool {
	return f.Effect == "" || f.Effect == LoseReply || f.Apply && f.Effect != LandLate
}

func (f *Fault) refusalReply() reply {
	e := refusal(f.Code).sub(f.Subcode).advising(f.UserMessage).detailing(f.Details)
	e.Message, e.status = cmp.Or(f.Message, e.Message), cmp.Or(f.Status, e.status)
	return e.reply()
}

func (f *Fault) rawReply() reply {
	return reply{status: cmp.Or(f.Status, http.StatusOK), body: []byte(f.Body)}
}

type lateWrite struct {
	request *request
	call    int       // index in Meta.calls
	due     time.Time // zero waits for Land
}

// Land applies every write that LandLate holds back, in order of arrival, and
// returns how many there were.
func (m *Meta) Land() int {
	now := m.lock()
	defer m.mu.Unlock()
	held := m.late
	m.late = nil
	for _, w := range held {
		m.apply(w.request, &m.calls[w.call], now)
	}
	return len(held)
}

func (m *Meta) holdBack(r *request, call int, now time.Time, delay time.Duration) {
	w := lateWrite{request: r, call: call}
	if delay > 0 {
		w.due = now.Add(delay)
	}
	m.late = append(m.late, w)
}

// landDue applies each due write as of the moment that it came due.
func (m *Meta) landDue(now time.Time) {
	var due []lateWrite
	m.late = slices.DeleteFunc(m.late, func(w lateWrite) bool {
		if w.due.IsZero() || w.due.After(now) {
			return false
		}
		due = append(due, w)
		return true
	})
	slices.SortStableFunc(due, func(a, b lateWrite) int { return a.due.Compare(b.due) })
	for _, w := range due {
		m.apply(w.request, &m.calls[w.call], w.due)
	}
}
