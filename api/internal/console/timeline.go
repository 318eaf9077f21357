package console

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/pinward/pinward/audit"
	"github.com/pinward/pinward/custody"
)

const timelineSize = 20

// event is one line of a number's timeline.
type event struct {
	Time                      time.Time
	What, Who, Reason, Detail string
	// Outcome is a verdict where there is one: a verify that succeeds may well
	// have found the PIN wrong.
	Outcome    string
	Operation  string
	BreakGlass bool
}

// actionTitles name the common actions. Any other goes by its name in the log.
var actionTitles = map[string]string{
	"number.enrol": "Taken into custody", "number.edit": "Edit", "number.register": "Register", "number.deregister": "Deregister",
	"pin.reveal": "Reveal", "pin.record": "Record a PIN", "pin.rotate": "Rotate", "pin.verify": "Verify",
	"code.request": "Request a code", "code.enter": "Enter a code", "review.decide": "Review decision",
	"approval.request": "Request approval", "approval.approve": "Approve a reveal", "approval.deny": "Deny a reveal",
}

// auditedEvents leaves out the steps of an operation that a later entry sums up.
func (v *visit) auditedEvents(number string) (events []event, err error) {
	entries, err := v.custody.Audit(v.ctx, v.caller, custody.AuditFilter{Number: number, NewestFirst: true, Paging: custody.Paging{Limit: 3 * timelineSize}})
	told := map[string]bool{}
	for _, e := range entries.Items {
		if told[e.Operation] && e.Outcome == audit.Started {
			continue
		}
		told[e.Operation] = e.Operation != ""
		line := event{
			Time: e.Time, What: cmp.Or(actionTitles[e.Action], e.Action), Who: cmp.Or(e.OnBehalfOf, e.Actor), Outcome: string(e.Outcome),
			Reason: e.Reason, Detail: cmp.Or(e.Detail, label(e.Code)), Operation: e.Operation, BreakGlass: e.BreakGlass,
		}
		verdict, detail, _ := strings.Cut(e.Detail, ": ")
		if e.Operation != "" && e.Outcome == audit.Succeeded && (meanings[verdict] != "" || verdict == "inconclusive") {
			line.Outcome, line.Detail = verdict, detail
		}
		events = append(events, line)
	}
	return events[:min(len(events), timelineSize)], err
}

// visibleEvents is the timeline of someone who may not read the audit log.
func (v *visit) visibleEvents(n custody.Number, versions []custody.Version) (events []event, err error) {
	operations, err := v.custody.Operations(v.ctx, v.caller, custody.OperationFilter{Number: n.ID, Paging: custody.Paging{Limit: timelineSize}})
	for _, version := range versions {
		events = append(events, event{Time: version.CreatedAt, What: "PIN stored", Who: version.CreatedBy, Detail: label(version.Source)})
	}
	for _, op := range operations.Items {
		events = append(events, event{
			Time: op.CreatedAt, What: label(op.Kind), Who: op.RequestedBy, Outcome: outcomeOf(op),
			Reason: op.Reason, Detail: op.Detail, Operation: op.ID,
		})
	}
	events = append(events, event{Time: n.CreatedAt, What: "Taken into custody"})
	slices.SortStableFunc(events, func(a, b event) int { return b.Time.Compare(a.Time) })
	return events[:min(len(events), timelineSize)], err
}

func outcomeOf(op custody.Operation) string {
	if op.State == "succeeded" && op.Verdict != "" {
		return string(op.Verdict)
	}
	return string(op.State)
}
