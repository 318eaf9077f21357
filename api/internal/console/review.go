package console

import (
	"mime"
	"net/url"
	"strings"
	"time"

	"github.com/pinward/pinward/custody"
)

// decisionWait lets a quick decision be carried out before its page is shown.
const decisionWait = 2 * time.Second

func reviewsPage(v *visit) error {
	reviews, err := v.custody.Reviews(v.ctx, v.caller, "", v.paging())
	if err != nil {
		return err
	}
	return render(v, "reviews", heading{Title: "Access reviews", Section: "reviews", Path: home + "reviews"}, reviews)
}

func startReview(v *visit) (err error) {
	request := custody.ReviewRequest{
		Name: v.field("name"), Method: custody.Method(v.field("method")),
		ReviewScope: custody.ReviewScope{Team: v.field("team"), Owner: v.field("owner")},
	}
	if request.DueInDays, err = v.days("due_in_days", "The time until it is due"); err != nil {
		return err
	}
	if request.EveryDays, err = v.days("every_days", "The time between repeats"); err != nil {
		return err
	}
	review, err := v.custody.StartReview(v.ctx, v.caller, request)
	if err != nil {
		return err
	}
	return v.goTo(pathOf("reviews", review.ID))
}

type reviewView struct {
	custody.Review
	Severities []slice
	Items      custody.Page[custody.ReviewItem]
	// CleanLeft says that a clean item is undecided.
	CleanLeft bool
}

func reviewPage(v *visit) error {
	review, err := v.custody.Review(v.ctx, v.caller, v.id(), 0)
	if err != nil {
		return err
	}
	t := review.Tally
	view := reviewView{Review: review, Severities: layOut([]slice{
		{State: "high", Count: t.High}, {State: "medium", Count: t.Medium}, {State: "low", Count: t.Low}, {State: "clean", Count: t.Clean},
	})}
	view.Items, err = v.custody.ReviewItems(v.ctx, v.caller, review.ID, custody.ItemFilter{
		Paging: v.paging(), Severity: custody.Severity(v.query("severity")), State: custody.DecisionState(v.query("state")), Finding: v.query("finding"),
	})
	if err != nil {
		return err
	}
	clean, err := v.custody.ReviewItems(v.ctx, v.caller, review.ID, custody.ItemFilter{Paging: custody.Paging{Limit: 1}, Severity: "none", State: "undecided"})
	if err != nil {
		return err
	}
	view.CleanLeft = len(clean.Items) > 0
	live := review.State == "checking" || t.Running > 0
	return render(v, "review", heading{Title: review.Name, Section: "reviews", Path: pathOf("reviews", review.ID), Live: live}, view)
}

// decide takes one item's form, or the one that keeps all that are clean. The
// form holds the fields of every choice, and only the chosen one's count.
func decide(v *visit) error {
	request := custody.DecisionRequest{
		Items: v.r.PostForm["item"], Clean: v.checked("clean"),
		Choice: custody.Choice(v.field("choice")), Reason: v.field("reason"), BreakGlass: v.checked("break_glass"),
	}
	switch request.Choice {
	case "reassign":
		request.To = v.field("to")
	case "revoke":
		request.People = strings.Fields(strings.ReplaceAll(v.field("people"), ",", " "))
	}
	review, err := v.custody.Decide(v.ctx, v.caller, v.id(), request)
	if err != nil {
		return err
	}
	if _, err := v.custody.Review(v.ctx, v.caller, review.ID, decisionWait); err != nil {
		return err
	}
	filters := v.r.URL.Query()
	filters.Set("notice", "decided")
	back := withQuery(pathOf("reviews", review.ID), filters)
	if len(request.Items) == 1 {
		back += "#item-" + url.PathEscape(request.Items[0])
	}
	return v.goTo(back)
}

func closeReview(v *visit) error {
	review, err := v.custody.CloseReview(v.ctx, v.caller, v.id(), v.field("reason"))
	if err != nil {
		return err
	}
	return v.goTo(pathOf("reviews", review.ID) + "?notice=closed")
}

// downloadEvidence answers a form, since an export is an entry in the audit log
// that a link from elsewhere must not be able to cause.
func downloadEvidence(v *visit) error {
	archive, err := v.custody.ExportReview(v.ctx, v.caller, v.id())
	if err != nil {
		return err
	}
	v.w.Header().Set("Content-Type", "application/zip")
	v.w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": "pinward-review-" + v.id() + ".zip"}))
	_, _ = v.w.Write(archive) // A browser that has left cannot be told.
	return nil
}
