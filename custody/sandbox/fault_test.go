package sandbox_test

import (
	"context"
	"testing"
	"time"

	"github.com/pinward/pinward/custody/sandbox"
)

func TestFaultDecidesWhatIsAppliedAndWhatIsHeard(t *testing.T) {
	for name, c := range map[string]struct {
		fault        sandbox.Fault
		status, code int
		applied      bool
	}{
		"refuse":          {sandbox.Fault{Code: 133004}, 503, 133004, false},
		"apply, refuse":   {sandbox.Fault{Code: 1, Status: 400, Apply: true}, 400, 1, true},
		"hang":            {sandbox.Fault{Effect: sandbox.Hang}, 0, lost, false},
		"apply, hang":     {sandbox.Fault{Effect: sandbox.Hang, Apply: true}, 0, lost, true},
		"lose reply":      {sandbox.Fault{Effect: sandbox.LoseReply}, 0, lost, true},
		"land late":       {sandbox.Fault{Effect: sandbox.LandLate}, 0, lost, false},
		"raw":             {sandbox.Fault{Effect: sandbox.RawReply, Body: "{}"}, 200, ok, false},
		"apply, raw":      {sandbox.Fault{Effect: sandbox.RawReply, Status: 502, Body: "<html>", Apply: true}, 502, ok, true},
		"another number":  {sandbox.Fault{Number: "7", Code: 4}, 200, ok, true},
		"another kind":    {sandbox.Fault{Kind: sandbox.Register, Code: 4}, 200, ok, true},
		"skips the first": {sandbox.Fault{Skip: 1, Code: 4}, 200, ok, true},
	} {
		t.Run(name, func(t *testing.T) {
			w := start(t, sandbox.Number{})
			w.Inject(c.fault)
			if c.fault.Effect == sandbox.Hang {
				ctx, giveUp := context.WithCancel(w.ctx)
				defer giveUp()
				w.ctx = ctx
				w.Watch(sandbox.Hook{After: func(sandbox.Call) { giveUp() }})
			}
			r := w.post("", `{"pin":"048213"}`)
			equal(t, r.status, c.status)
			equal(t, r.code, c.code)
			equal(t, w.number().PIN == right, c.applied)
			equal(t, w.Calls()[0].Applied, c.applied)
			equal(t, w.Calls()[0].PIN, right)
		})
	}
}

func TestLostReadsAreSeenByTheClientAndRunOut(t *testing.T) {
	w := start(t, sandbox.Number{})
	w.Inject(sandbox.Fault{Effect: sandbox.LoseReply, Skip: 1, Times: 2})
	for _, want := range []int{ok, lost, lost, ok} {
		equal(t, w.get("/"+id).code, want)
	}
}

func TestLateWritesOverwriteNewerOnes(t *testing.T) {
	w := start(t, sandbox.Number{})
	w.Inject(sandbox.Fault{Effect: sandbox.LandLate, Times: 1})
	w.Inject(sandbox.Fault{Effect: sandbox.LandLate, Times: 1, Delay: time.Minute})
	equal(t, w.setPIN("111222"), lost)
	equal(t, w.setPIN("333444"), lost)
	equal(t, w.setPIN(right), ok)
	equal(t, w.number().PIN, right)
	w.advance(time.Minute)
	equal(t, w.number().PIN, "333444")
	equal(t, w.Land(), 1)
	equal(t, w.number().PIN, "111222")
	equal(t, w.Calls()[0].Applied, true)
}

func TestCloseReleasesAHungCall(t *testing.T) {
	w := start(t, sandbox.Number{})
	w.Inject(sandbox.Fault{Effect: sandbox.Hang})
	w.Watch(sandbox.Hook{After: func(sandbox.Call) { w.Close() }})
	equal(t, w.setPIN(right), lost)
}

func TestHooksBracketTheWriteAndMayUseTheSandbox(t *testing.T) {
	w := start(t, sandbox.Number{PIN: wrong})
	seen := make(chan string, 4)
	look := func(sandbox.Call) { seen <- w.number().PIN }
	remove := w.Watch(sandbox.Hook{Kind: sandbox.SetPIN, Before: look, After: look})
	equal(t, w.setPIN(right), ok)
	remove()
	equal(t, w.setPIN(right), ok)
	equal(t, len(seen), 2)
	equal(t, <-seen, wrong)
	equal(t, <-seen, right)
}
