package console

import (
	"cmp"
	"slices"
	"time"

	"github.com/pinward/pinward/custody"
	"github.com/pinward/pinward/policies"
)

const (
	revealFor    = 30 * time.Second
	timelineSize = 20
)

type numberView struct {
	custody.Number
	May      custody.Rights
	Versions []custody.Version
	Timeline []event
	// Open is the operation under way, and Approval the caller's own request.
	Open     *custody.Operation
	Approval *custody.Approval
	// Revealed is set only in the answer to a reveal.
	Revealed *custody.Revealed
	Seconds  int
}

// event is one line of a number's timeline.
type event struct {
	Time                               time.Time
	What, Who, Outcome, Reason, Detail string
	Operation                          string
	BreakGlass                         bool
}

func numberPage(v *visit) error { return v.showNumber(nil) }

func (v *visit) showNumber(revealed *custody.Revealed) (err error) {
	view := numberView{Revealed: revealed, Seconds: int(revealFor.Seconds())}
	if view.Number, err = v.custody.Number(v.ctx, v.caller, v.id()); err != nil {
		return err
	}
	if view.May, err = v.custody.Rights(v.ctx, v.caller, view.ID); err != nil {
		return err
	}
	versions, err := v.custody.Versions(v.ctx, v.caller, view.ID, custody.Paging{Limit: timelineSize})
	if err != nil {
		return err
	}
	view.Versions = versions.Items
	if view.OpenOperation != "" {
		open, err := v.custody.Operation(v.ctx, v.caller, view.OpenOperation, 0)
		if err != nil {
			return err
		}
		view.Open = &open
	}
	if view.Rules.RequireApproval {
		approvals, err := v.openApprovals()
		if err != nil {
			return err
		}
		mine := func(a custody.Approval) bool { return a.Number == view.ID && a.RequestedBy == v.caller.Handle }
		if i := slices.IndexFunc(approvals, mine); i >= 0 {
			view.Approval = &approvals[i]
		}
	}
	if v.rights.Has(policies.ReadAudit) {
		view.Timeline, err = v.auditedEvents(view.ID)
	} else {
		view.Timeline, err = v.visibleEvents(view.Number, view.Versions)
	}
	if err != nil {
		return err
	}
	return render(v, "number", heading{Title: nameOf(view.Number), Section: "fleet", Path: pathOf("numbers", view.ID)}, view)
}

func (v *visit) auditedEvents(number string) (events []event, err error) {
	entries, err := v.custody.Audit(v.ctx, v.caller, custody.AuditFilter{Number: number, NewestFirst: true, Paging: custody.Paging{Limit: timelineSize}})
	for _, e := range entries.Items {
		events = append(events, event{
			Time: e.Time, What: e.Action, Who: cmp.Or(e.OnBehalfOf, e.Actor), Outcome: string(e.Outcome),
			Reason: e.Reason, Detail: cmp.Or(e.Detail, label(e.Code)), Operation: e.Operation, BreakGlass: e.BreakGlass,
		})
	}
	return events, err
}

// visibleEvents is the timeline of someone who may not read the audit log.
func (v *visit) visibleEvents(n custody.Number, versions []custody.Version) (events []event, err error) {
	operations, err := v.custody.Operations(v.ctx, v.caller, custody.OperationFilter{Number: n.ID, Paging: custody.Paging{Limit: timelineSize}})
	for _, version := range versions {
		events = append(events, event{Time: version.CreatedAt, What: "PIN stored", Who: version.CreatedBy, Detail: label(version.Source)})
	}
	for _, op := range operations.Items {
		events = append(events, event{
			Time: op.CreatedAt, What: label(op.Kind), Who: op.RequestedBy, Outcome: string(op.State),
			Reason: op.Reason, Detail: op.Detail, Operation: op.ID,
		})
	}
	events = append(events, event{Time: n.CreatedAt, What: "Taken into custody"})
	slices.SortStableFunc(events, func(a, b event) int { return b.Time.Compare(a.Time) })
	return events[:min(len(events), timelineSize)], err
}

// reveal answers with the PIN rather than a redirect, so that no address ever
// leads to one.
func reveal(v *visit) error {
	revealed, err := v.custody.Reveal(v.ctx, v.caller, v.id(), custody.RevealRequest{Reason: v.field("reason"), BreakGlass: v.checked("break_glass")})
	if err != nil {
		return err
	}
	return v.showNumber(&revealed)
}

func requestApproval(v *visit) error {
	approval, err := v.custody.RequestApproval(v.ctx, v.caller, v.id(), v.field("reason"))
	if err != nil {
		return err
	}
	return v.goTo(pathOf("numbers", approval.Number) + "?notice=requested")
}
