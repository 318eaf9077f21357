package custody

import (
	"cmp"
	"context"
	"fmt"

	"github.com/pinward/pinward/custody/internal/graph"
	"github.com/pinward/pinward/custody/internal/plan"
	"github.com/pinward/pinward/policies"
)

// Explanation says what one of Meta's errors means, and what to do about it.
type Explanation struct {
	MetaCode string `json:"meta_code"`
	// Code is the problem code under which Pinward reports the error.
	Code    Code   `json:"code"`
	Meaning string `json:"meaning"`
	// Retry says whether the same call can help: no, later or after_fix.
	Retry  string `json:"retry"`
	Remedy string `json:"remedy"`
	// Observed and Number are set when Meta was asked about a number.
	Observed string  `json:"observed,omitempty"`
	Number   *Number `json:"number,omitempty"`
}

func explanation(e graph.Explanation) Explanation {
	return Explanation{MetaCode: e.Codes, Code: Code(e.Kind), Meaning: e.Meaning, Retry: string(e.Retry), Remedy: e.Remedy}
}

// Explain takes a code, such as 131045 or 100/33, or an error as a person
// pasted it. It needs no server.
func Explain(text string) (Explanation, error) {
	e, ok := graph.ParseError([]byte(text))
	if !ok {
		return Explanation{}, invalid("error", "holds no code of Meta's; give one such as 131045, or the whole JSON error")
	}
	x := explanation(e.Explain())
	x.MetaCode = fmt.Sprint(e.Code)
	if e.Subcode != 0 {
		x.MetaCode += fmt.Sprint("/", e.Subcode)
	}
	return x, nil
}

// ExplainFor is [Explain] in the light of what Meta says of a number now. The
// error may be another system's, so it changes nothing about the stored PIN.
func (s *Service) ExplainFor(ctx context.Context, c Caller, ref, text string) (Explanation, error) {
	return enter(ctx, s, call{Caller: c, right: policies.ViewNumber, action: "number.explain", about: byRef(ref)}, func(g *gate) (Explanation, error) {
		x, err := Explain(text)
		if err != nil {
			return x, err
		}
		seen, err := g.readOne(g.number)
		if err != nil {
			return x, err
		}
		n, err := g.takeIn(seen)
		if err != nil {
			return x, err
		}
		untried, err := g.untried(n)
		if err != nil {
			return x, err
		}
		x.refine(n, seen, untried)
		x.Remedy = n.fillIn(x.Remedy)
		described, err := g.describe(n)
		x.Number = &described
		return x, err
	})
}

func (x *Explanation) refine(n *number, s sighting, untried []string) {
	switch {
	case s.asked == "":
		x.Observed = "The number has no connection or is released, so nothing was asked of Meta."
	case s.err != nil:
		x.Observed = "Meta did not describe the number. " + problemOf(s.err).Detail
	default:
		health := "unreadable"
		if s.Health != nil {
			health = s.Health.CanSend
		}
		x.Observed = fmt.Sprintf("The number reads %s, and its health is %s.", cmp.Or(s.Status, "no status"), health)
	}
	if kind := graph.Kind(x.Code); kind == graph.LockedOrWrongPIN {
		blame := plan.BlameFor(kind, s.Number)
		p := (&Problem{Code: x.Code}).meaning(blame)
		x.Code, x.Meaning, x.Remedy = p.Code, p.Detail, p.Remedy
		switch blame {
		case plan.ThePIN:
			x.Retry = string(graph.RetryNo)
		case plan.MaybeThePIN:
			x.Retry = string(graph.RetryLater)
		case plan.NotThePIN: // after the appeal, as the table says
		}
	}
	kind, state := graph.Kind(x.Code), n.Standing.State
	down := kind == graph.NotRegistered || kind == graph.WrongPIN && n.Serving == plan.Unregistered
	if down && (state == plan.Missing || state.Doubted()) {
		x.Remedy = "The PIN is " + string(state) + ". " + plan.WayBack(untried)
	}
}
