package custody

import (
	"cmp"

	"github.com/pinward/pinward/custody/internal/graph"
	"github.com/pinward/pinward/custody/internal/plan"
)

// reregister picks the PIN and sends it.
func (w *worker) reregister(seen graph.Number) error {
	standing := w.n.Standing
	standing.Observe(seen.PINEnabled, w.s.now())
	off := standing.State == plan.NoPIN || seen.PINEnabled != nil && !*seen.PINEnabled
	untried, err := w.s.look(w.ctx).untried(w.n)
	if err != nil {
		return err
	}
	id, refusal := w.choose(&standing, seen, off, untried)

	var (
		fresh *version
		pin   PIN
	)
	switch {
	case refusal != nil:
	case id != "":
		pin, err = w.s.readPIN(w.ctx, w.n.ID, id)
	default:
		fresh, pin, err = w.draw()
	}
	if err != nil {
		return err
	}
	return w.register(pin, func(st *step) error {
		if err := st.observe(st.n, seen); err != nil {
			return err
		}
		if refusal != nil {
			return st.fail(refusal)
		}
		if fresh != nil {
			if err := versions.Insert(st.db, fresh); err != nil {
				return err
			}
			id = fresh.ID
		}
		st.op.Version, st.op.Orders.Setting, st.op.Orders.HadPIN = id, off, !off && seen.PINEnabled != nil
		st.op.Orders.ReadProved = seen.OwnershipProved()
		return st.armRegister()
	})
}

// choose returns the version to send, or "" for a new one.
func (w *worker) choose(standing *plan.Standing, seen graph.Number, off bool, untried []string) (string, *Problem) {
	o := w.op.Orders
	switch {
	case seen.OnBusinessApp:
		return "", metaWouldRefuse(graph.BusinessApp, "")
	case o.Named != "":
		return o.Named, nil
	case off && o.Setting: // back from proving ownership, with the same PIN
		return w.op.Version, nil
	case off && standing.Spurned != "":
		return "", conflict(codeVersionNeeded, spurned+", so another would be a guess.", afterSpurning(standing, untried))
	case off:
		return standing.Pending(w.s.now()), nil
	case standing.State.Doubted():
		return "", versionNeeded(doubt(standing))
	case standing.Current == "":
		return "", conflict(codePINMissing, "The number has a PIN that Pinward does not hold, and Pinward does not guess.",
			rotateIfRegistered+plan.WayBack(untried))
	}
	return standing.Current, nil
}

const spurned = "Meta reports no PIN for the number, yet refused a new one"

// afterSpurning names a version even for two-step verification that has been
// turned off, since no read can show that of this number.
func afterSpurning(standing *plan.Standing, untried []string) string {
	return rotateIfRegistered + plan.WayBack(untried) + " If it was turned off and Pinward has not heard, run `pinward register REF --version " + standing.Spurned + "`."
}

const rotateIfRegistered = "If the number is still registered, run `pinward rotate REF`. If not: "

func doubt(standing *plan.Standing) string {
	return "The PIN is " + string(standing.State) + " (" + standing.How + ")"
}

func versionNeeded(why string) *Problem {
	return conflict(codeVersionNeeded, why+", and Pinward does not guess.",
		"Pick one version from `pinward pin versions REF` and run `pinward register REF --version VERSION`; two wrong ones stop further tries. "+
			"If none can be right: "+plan.ManagerSteps)
}

func (st *step) armRegister() error {
	standing, o := &st.n.Standing, st.op.Orders
	if err := st.n.checkBudget(1, o.Force, st.now); err != nil {
		return st.fail(problemOf(err))
	}
	v, err := versions.Get(st.db, `WHERE id = $1`, st.op.Version)
	switch {
	case err != nil:
		return err
	case v.Refused && o.Named == "": // the state may no longer show it
		return st.fail(versionNeeded("Meta has refused the stored PIN before"))
	case standing.Bars(st.op.Version, st.now):
		return st.waitToSettle()
	case o.Setting:
		err := st.checkNoLeaverKnows(st.n, v.ID, "Two-step verification is off, so `pinward register REF` without a version makes a new PIN, once any settle time is over.")
		if is(err, codeKnownToLeaver) {
			return st.fail(problemOf(err))
		} else if err != nil {
			return err
		}
		standing.Attempt(st.op.Version, st.now)
	case o.Named != "":
		standing.Suspect(st.op.Version)
	case standing.State.Doubted(): // as of a moment ago
		return st.fail(versionNeeded(doubt(standing)))
	}
	what := "register"
	if o.Force {
		what = "register, forced past Pinward's margins"
	}
	st.op.Problem = nil
	return st.spend(plan.Spend{Strike: true}, phaseRegister, what)
}

// notRegistered ends a register that Meta refused, or parks it for a person.
func (st *step) notRegistered(kind graph.Kind, p *Problem, blame plan.Blame) error {
	switch {
	case kind == graph.OwnershipUnproved:
		p.Detail += " The code goes to " + cmp.Or(st.n.CodeContact, "whoever answers "+st.n.DisplayPhoneNumber) + "."
		return st.waitFor(waitingForCode, p)
	case kind == graph.NeedsPerson:
		return st.waitFor(waitingForPerson, p)
	case blame != plan.ThePIN:
		return st.fail(p)
	}
	untried, err := st.untried(st.n)
	switch standing := &st.n.Standing; {
	case err != nil:
		return err
	case st.op.Orders.Setting:
		standing.Spurned = cmp.Or(standing.Spurned, st.op.Version)
		p.Detail, p.Remedy = spurned+". No other is drawn.", afterSpurning(standing, untried)
	case st.n.Serving == plan.Unregistered:
		p.Remedy = "Do not guess. " + plan.WayBack(untried)
	case len(untried) > 0:
		p.Remedy = rotateIfRegistered + plan.WayBack(untried)
	}
	return st.fail(p)
}

// registered follows a /register that Meta took, once the status agrees.
func (st *step) registered(seen graph.Number) error {
	op := st.op
	switch {
	case seen.Unregistered():
		return st.setback(&Problem{
			Class: MetaFailed, Code: codeOutcomeUnknown,
			Detail: "Meta took the registration, but the number still reads " + cmp.Or(seen.Status, "unregistered") + ".",
			Remedy: "Do not register again yet. Run `pinward number check REF` in a few minutes.",
		})
	case op.Orders.Setting:
		// /register may have passed without setting anything. Now that the
		// number is registered, the PIN can be set for certain.
		st.enter(phaseSet)
		return nil
	case op.Orders.HadPIN && seen.PINEnabled != nil && *seen.PINEnabled && op.Version == st.n.Standing.Current:
		st.n.Standing.Accept(st.now)
	}
	if st.n.Standing.State.Doubted() || op.Version != st.n.Standing.Current {
		return st.conclude("that does not prove which PIN Meta holds, so rotate it next")
	}
	return st.conclude("the PIN was not shown to anyone")
}

// conclude ends an operation, after the test message if one was asked for.
func (st *step) conclude(detail string) error {
	if st.op.Kind != kindRegister {
		return st.succeed(detail)
	}
	detail = "Registered, and the number reads " + cmp.Or(st.n.MetaStatus, "no status") + "; " + detail
	if st.op.Orders.TestTo == "" {
		return st.succeed(detail)
	}
	st.op.Detail = detail
	st.enter(phaseTest)
	return nil
}

func (w *worker) sendTest() error {
	config := w.s.config
	id, err := w.meta.SendTemplate(w.ctx, w.n.PhoneNumberID, w.op.Orders.TestTo, config.TestTemplate, config.TestLanguage)
	return w.hear(err, func(st *step) error {
		if err == nil {
			st.op.TestMessage = "accepted by Meta as " + id + ", which does not mean delivered"
			return st.succeed(st.op.Detail)
		}
		p := problemOf(err)
		st.op.TestMessage = "not accepted: " + p.Detail
		if kindOf(err) == graph.NotRegistered {
			st.n.lapse(true)
			return st.fail(p)
		}
		st.op.Problem = p.about(st.n) // a matter of messaging; the number is registered
		return st.succeed(st.op.Detail)
	})
}
