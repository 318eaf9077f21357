package console

import (
	"context"
	"slices"

	"github.com/pinward/pinward/custody"
	"github.com/pinward/pinward/policies"
)

// inboxPreview is how many items of a review, or recent handovers, are shown.
const inboxPreview = 5

var weight = map[custody.Severity]int{"low": 1, "medium": 2, "high": 3}

type inboxView struct {
	Offers    []custody.Handover
	Approvals []custody.Approval
	Waiting   []custody.Operation
	Reviews   []reviewTasks
	Recent    []custody.Handover
	Names     numberNames
}

type reviewTasks struct {
	custody.Review
	Items []custody.ReviewItem
}

func inboxPage(v *visit) (err error) {
	view := inboxView{Names: numberNames{v: v, known: map[string]string{}}}
	if view.Offers, err = v.offers(); err != nil {
		return err
	}
	for i, offer := range view.Offers {
		if view.Offers[i], err = v.custody.Handover(v.ctx, v.caller, offer.ID, custody.Watch{}); err != nil {
			return err
		}
	}
	if view.Approvals, err = v.openApprovals(); err != nil {
		return err
	}
	view.Approvals = slices.DeleteFunc(view.Approvals, func(a custody.Approval) bool { return a.State != "pending" && a.RequestedBy != v.caller.Handle })
	view.Waiting, err = everything(func(p custody.Paging) (custody.Page[custody.Operation], error) {
		return v.custody.Operations(v.ctx, v.caller, custody.OperationFilter{State: "waiting", Paging: p})
	})
	if err != nil {
		return err
	}
	view.Waiting = slices.DeleteFunc(view.Waiting, func(op custody.Operation) bool { return op.WaitingFor == "time" })
	if view.Reviews, err = v.reviewTasks(); err != nil {
		return err
	}
	recent, err := v.custody.Handovers(v.ctx, v.caller, custody.HandoverFilter{Paging: custody.Paging{Limit: inboxPreview}})
	if err != nil {
		return err
	}
	view.Recent = slices.DeleteFunc(recent.Items, func(h custody.Handover) bool { return h.To == v.caller.Handle && unanswered(h) })
	return render(v, "inbox", heading{Title: "Inbox", Section: "inbox", Path: home + "inbox"}, view)
}

// openApprovals are those that are pending, or approved and not yet used.
func (v *visit) openApprovals() (open []custody.Approval, err error) {
	for _, state := range []custody.ApprovalState{"pending", "approved"} {
		found, err := everything(func(p custody.Paging) (custody.Page[custody.Approval], error) {
			return v.custody.Approvals(v.ctx, v.caller, state, p)
		})
		if err != nil {
			return nil, err
		}
		open = append(open, found...)
	}
	return open, nil
}

func (v *visit) reviewTasks() (tasks []reviewTasks, err error) {
	if !v.rights.Has(policies.RunReview) {
		return nil, nil
	}
	reviews, err := v.custody.Reviews(v.ctx, v.caller, "open", custody.Paging{})
	if err != nil {
		return nil, err
	}
	for _, review := range reviews.Items {
		items, err := v.custody.ReviewItems(v.ctx, v.caller, review.ID, custody.ItemFilter{State: "undecided", Paging: custody.Paging{Limit: pageSize}})
		if err != nil {
			return nil, err
		}
		slices.SortStableFunc(items.Items, func(a, b custody.ReviewItem) int { return weight[b.Severity] - weight[a.Severity] })
		tasks = append(tasks, reviewTasks{review, items.Items[:min(len(items.Items), inboxPreview)]})
	}
	return tasks, nil
}

func answerApproval(answer func(ctx context.Context, c custody.Caller, id, reason string) (custody.Approval, error), notice string) page {
	return func(v *visit) error {
		if _, err := answer(v.ctx, v.caller, v.id(), v.field("reason")); err != nil {
			return err
		}
		return v.goTo(home + "inbox?notice=" + notice)
	}
}

// numberNames finds what to call the numbers that a page knows only by id.
type numberNames struct {
	v     *visit
	known map[string]string
}

// Of returns a number's phone number, or its id for a caller who may not see it.
func (names numberNames) Of(id string) string {
	if name, ok := names.known[id]; ok {
		return name
	}
	v := names.v
	names.known[id] = id
	if n, err := v.custody.Number(v.ctx, v.caller, id); err == nil {
		names.known[id] = nameOf(n)
	}
	return names.known[id]
}
