//go:build unix

package main

import (
	"errors"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/pinward/pinward/custody/sandbox"
	"github.com/pinward/pinward/internal/testenv"
)

// It waits out a real lease and a real sweep, about a minute, so the two ways
// in which a server can go share that wait.
func TestReplicaTakesOverFromOneKilledAndOneFrozen(t *testing.T) {
	t.Parallel()
	set := newReplicaSet(t, 3, testenv.SharedVault(t), testenv.Postgres(t), "PINWARD_GRAPH_TIMEOUT=10s")
	ids := set.enrol(1, replicaAdmin)
	set.awaitInspection()

	killed := make(chan int, 1)
	kill := sync.OnceFunc(func() { killed <- set.kill(callingMeta) })
	set.meta.Watch(sandbox.Hook{Kind: sandbox.SetPIN, After: func(sandbox.Call) { kill() }})
	set.rotate(set.live()[0], ids[0]) // the kill may take the reply with it
	if n := <-killed; n != 1 {
		t.Fatalf("%d servers were calling Meta", n)
	}
	set.freezeInTransaction(set.live()[0])
	set.requireRotated(2, ids...)
}

// freezeInTransaction stops a server while it has the log locked. To the
// database it looks like a machine that lost power: its connection stays open.
func (set *replicaSet) freezeInTransaction(r *replica) {
	set.t.Helper()
	set.withdraw(func(other *replica) bool { return other == r })
	ctx, blocker, watcher := set.t.Context(), set.connect(), set.connect()
	run := func(statement string) {
		if _, err := blocker.Exec(ctx, statement); err != nil {
			set.t.Fatal(err)
		}
	}
	// soon reports whether a session of the server comes to meet a condition
	// within about the time for which it would wait for the lock.
	soon := func(condition string) (met bool) {
		for deadline := time.Now().Add(3 * time.Second); !met && time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
			if err := watcher.QueryRow(ctx, `SELECT EXISTS (SELECT FROM pg_stat_activity
				WHERE application_name = $1 AND query LIKE 'UPDATE audit_head%' AND `+condition+`)`, r.name).Scan(&met); err != nil {
				set.t.Fatal(err)
			}
		}
		return met
	}
	// On a busy machine the server may give up on the lock before it is frozen.
	set.await(func() error {
		run(`BEGIN; SELECT FROM audit_head FOR UPDATE`)
		// Readiness takes the lock, as every write does.
		go r.as(set.admin).GetReadinessWithResponse(ctx) //nolint:errcheck // It is never answered.
		waiting := soon(`wait_event_type = 'Lock'`)
		r.freeze()
		run(`ROLLBACK`)
		if waiting && soon(`state = 'idle in transaction'`) {
			return nil
		}
		return errors.Join(errors.New("the server was not frozen with the log locked"), r.cmd.Process.Signal(syscall.SIGCONT))
	})
}

// freeze returns once every thread of the process has stopped. The signal alone
// only asks for that: on a busy machine the others run on for a while.
func (p *process) freeze() {
	p.t.Helper()
	if err := p.cmd.Process.Signal(syscall.SIGSTOP); err != nil {
		p.t.Fatal(err)
	}
	var status syscall.WaitStatus
	if _, err := syscall.Wait4(p.cmd.Process.Pid, &status, syscall.WUNTRACED, nil); err != nil || !status.Stopped() {
		p.t.Fatalf("the process did not stop: status %v, %v", status, err)
	}
}
