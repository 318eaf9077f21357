package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pinward/pinward/custody/sandbox"
	"github.com/pinward/pinward/internal/testenv"
)

// soakSeed fixes the choices. Their timing is the machine's.
const soakSeed = 1

// soakSize says how long a soak goes on, and on how much.
type soakSize struct{ kills, numbers, leavers, roundsPerOutage int }

var (
	quickSoak = soakSize{kills: 6, numbers: 30, leavers: 2, roundsPerOutage: 2}
	fullSoak  = soakSize{kills: 200, numbers: 150, leavers: 10, roundsPerOutage: 6}
)

// soak is two replicas, the people who use them, and what goes wrong meanwhile.
type soak struct {
	*replicaSet
	vault    *testenv.VaultServer
	postgres *testenv.PostgresServer
	ids      []string
	// people are engineers of the numbers' team: stayers, then leavers.
	people []string
	tokens map[string]string
	// leaving is how many of the leavers have given notice.
	leaving atomic.Int32
	ledger  soakLedger

	kills, killsInMeta, seals, crashes int
}

const stayers = 3

func TestSoak(t *testing.T) {
	t.Parallel()
	size := quickSoak
	if os.Getenv("PINWARD_SOAK") != "" {
		size = fullSoak
	}
	s := newSoak(t, size)
	ctx, stop := context.WithCancel(t.Context())
	var users sync.WaitGroup
	defer users.Wait()
	defer stop()
	for user := range uint64(6) {
		users.Go(func() { s.work(ctx, rand.New(rand.NewPCG(soakSeed, user+1))) })
	}
	s.wreak(size, rand.New(rand.NewPCG(soakSeed, 0)))
	stop()
	users.Wait()

	if names := s.untried(); len(names) > 0 {
		t.Errorf("these never happened: %q", names)
	}
	s.finishWork()
	s.requirePromisesKept()
	t.Logf("%d kills (%d inside a call to Meta), %d seals of Vault, %d crashes of PostgreSQL", s.kills, s.killsInMeta, s.seals, s.crashes)
}

func newSoak(t *testing.T, size soakSize) *soak {
	s := &soak{vault: testenv.Vault(t), postgres: testenv.OwnPostgres(t), tokens: map[string]string{}}
	s.ledger.taken = map[soakAction]int{}
	s.replicaSet = newReplicaSet(t, 2, s.vault, s.postgres.URL, "PINWARD_GRAPH_TIMEOUT=2s", "PINWARD_SETTLE_TIME=2s")
	for i := range stayers + size.leavers {
		handle := fmt.Sprintf("engineer%d@example.com", i)
		s.people, s.tokens[handle] = append(s.people, handle), s.signIn(handle, "--role", "engineer", "--team", "care")
	}
	s.ids = s.enrol(size.numbers, s.people...)
	return s
}

// wreak kills servers and replaces them, with an outage of Vault or PostgreSQL
// every few rounds.
func (s *soak) wreak(size soakSize, dice *rand.Rand) {
	for round := 1; s.kills < size.kills || round < 30 && len(s.untried()) > 0; round++ {
		s.leaving.Store(int32(min(size.leavers, 1+size.leavers*s.kills/size.kills)))
		s.meta.Inject(metaFault(dice))
		dawdle(dice, 600*time.Millisecond)
		victim := pick(dice, s.live())
		chosen := func(r *replica) bool { return r == victim }
		if dice.IntN(6) == 0 {
			chosen = everyReplica
		}
		switch outage := round%size.roundsPerOutage == 0; {
		case outage && s.seals == s.crashes:
			s.seals++
			s.vault.Seal(s.t)
			dawdle(dice, time.Second)
			s.kills += s.kill(chosen)
			s.vault.Unseal(s.t)
		case outage:
			s.crashes++
			s.postgres.Crash()
			dawdle(dice, time.Second)
			s.kills += s.kill(chosen)
			s.postgres.Start(s.t)
		case round%2 == 1:
			n := s.killInMeta(dice)
			s.kills, s.killsInMeta = s.kills+n, s.killsInMeta+n
		default:
			s.kills += s.kill(chosen)
		}
		s.launch(2 - len(s.live()))
	}
}

// untried names what has yet to happen once, for the soak to show anything.
func (s *soak) untried() (names []string) {
	s.ledger.Lock()
	defer s.ledger.Unlock()
	counts := map[string]int{"kill inside a call to Meta": s.killsInMeta, "seal": s.seals, "crash of PostgreSQL": s.crashes}
	for _, action := range soakMix {
		counts[string(action)] = s.ledger.taken[action]
	}
	for name, count := range counts {
		if count == 0 {
			names = append(names, name)
		}
	}
	return names
}

// killInMeta kills whichever server next makes some kind of call, before or
// after Meta acts on it. It gives up if none does.
func (s *soak) killInMeta(dice *rand.Rand) (killed int) {
	var once sync.Once
	done := make(chan struct{})
	strike := func(sandbox.Call) {
		once.Do(func() {
			killed = s.kill(callingMeta)
			close(done)
		})
	}
	hook := sandbox.Hook{Kind: pick(dice, metaCalls), Before: strike}
	if dice.IntN(2) == 0 {
		hook.Before, hook.After = nil, strike
	}
	defer s.meta.Watch(hook)()
	select {
	case <-done:
	case <-time.After(2 * time.Second):
	}
	once.Do(func() {}) // waits for a strike under way, and forestalls a late one
	return killed
}

var metaCalls = []sandbox.Kind{sandbox.SetPIN, sandbox.SetPIN, sandbox.Register, sandbox.GetNumber}

func metaFault(dice *rand.Rand) sandbox.Fault {
	fault := pick(dice, []sandbox.Fault{
		{Effect: sandbox.Refuse, Code: 100},
		{Effect: sandbox.Refuse, Code: 2, Apply: true},
		{Effect: sandbox.Hang},
		{Effect: sandbox.Hang, Apply: true},
		{Effect: sandbox.LoseReply},
		{Effect: sandbox.LandLate, Delay: 500 * time.Millisecond},
		{Effect: sandbox.RawReply, Status: 502, Body: "<html>Bad Gateway</html>", Apply: true},
	})
	fault.Kind, fault.Times = pick(dice, metaCalls), 1+dice.IntN(3)
	return fault
}

func pick[T any](dice *rand.Rand, from []T) T { return from[dice.IntN(len(from))] }

// dawdle lets a random time pass, so that the next thing strikes anywhere.
func dawdle(dice *rand.Rand, atMost time.Duration) {
	time.Sleep(time.Duration(dice.Int64N(int64(atMost))))
}
