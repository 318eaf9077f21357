package bench

import (
	"database/sql"
	"testing"
	"time"

	_ "github.com/jackc/pgx/v5/stdlib"

	"github.com/pinward/pinward/internal/testenv"
)

const (
	graphLatency     = 200 * time.Millisecond
	graphConcurrency = 32
)

func BenchmarkReveal(b *testing.B) {
	s := startSite(b, startVault(b).mount(b, "pinward"), "")
	report("reveal_vs_vault", s.revealAgainstVault(b, s.enrol(b, sized(250))))
}

// slowCommit holds each commit that appends to the audit log for 5 ms, with
// its locks, as a slow disk would.
const slowCommit = `
CREATE FUNCTION slow_commit() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_sleep(0.005); RETURN NULL; END';
CREATE CONSTRAINT TRIGGER slow_commit AFTER UPDATE ON audit_head DEFERRABLE INITIALLY DEFERRED
	FOR EACH ROW WHEN (OLD.tree <> NEW.tree) EXECUTE FUNCTION slow_commit();
ANALYZE`

func BenchmarkSlowCommit(b *testing.B) {
	url := testenv.Postgres(b)
	s := startSite(b, startVault(b).mount(b, "pinward"), url)
	numbers := s.enrol(b, sized(250))
	db, err := sql.Open("pgx", url)
	must(b, err)
	defer db.Close()
	_, err = db.Exec(slowCommit)
	must(b, err)
	if lone := compare(21, func() { must(b, s.reveal(numbers[0])) }, func() {}); median(lone.work) < 0.005 {
		b.Fatal("commits are not being delayed")
	}
	report("reveal_vs_vault_5ms_commit", s.revealAgainstVault(b, numbers))
}

// revealAgainstVault returns the rate of reveals as a share of that of raw reads.
func (s *site) revealAgainstVault(b *testing.B, numbers []number) float64 {
	const rounds, log = 7, "/v1/audit?action=pin.reveal&outcome=succeeded&"
	calls := sized(1500)
	reveal := func() { together(b, calls, func(i int) error { return s.reveal(numbers[i%len(numbers)]) }) }
	read := func() { together(b, calls, func(i int) error { return s.store.read(numbers[i%len(numbers)]) }) }
	compare(1, reveal, read) // opens the connections
	before := len(all[struct{}](b, s, log))
	c := compare(rounds, reveal, read)
	if logged := len(all[struct{}](b, s, log)) - before; logged != rounds*calls {
		b.Fatalf("%d reveals left %d audit entries", rounds*calls, logged)
	}
	note("%.0f reveals a second, %.0f raw reads", float64(calls)/median(c.work), float64(calls)/median(c.baseline))
	return 1 / c.slowdown()
}

func BenchmarkRotate(b *testing.B) {
	s := startSite(b, startVault(b).mount(b, "pinward"), "")
	old := s.enrol(b, sized(1000))
	s.latency.Store(int64(graphLatency))
	before := len(s.meta.Calls())
	took := seconds(func() {
		s.finish(b, "/v1/batches", `{"kind":"rotate","all":true,"reason":"yearly rotation"}`, "?summary=true", "running", "completed")
	})
	calls := len(s.meta.Calls()) - before
	rotated := s.numbers(b)
	for i, n := range old {
		if rotated[i].pin == n.pin {
			b.Fatalf("Meta still has the old PIN of %s", n.ID)
		}
		must(b, s.reveal(rotated[i]))
	}
	ideal := float64(calls) * graphLatency.Seconds() / graphConcurrency
	note("%d rotations made %d calls in %.1f s; the calls alone need %.1f s", len(old), calls, took, ideal)
	report("rotate_vs_ideal", took/ideal)
}

func BenchmarkReview(b *testing.B) {
	copies := sized(10_000) - 1
	s := startSite(b, startVault(b).mount(b, "pinward"), "").grow(b, copies, copies, 0)
	numbers := append([]number{s.model}, s.sample...)
	var reviews []string
	review := func() {
		reviews = append(reviews, s.finish(b, "/v1/reviews", `{"name":"Quarterly","method":"inspect"}`, "", "checking", "open"))
	}
	review()
	s.settle(b)
	c := compare(3, review, func() {
		together(b, len(numbers), func(i int) error { return s.store.read(numbers[i]) })
	})
	for _, id := range reviews {
		// An unreadable PIN, or a number that Meta did not describe, is inconclusive.
		items := all[struct{ ID, Verdict string }](b, s.site, "/v1/reviews/"+id+"/items?")
		for _, item := range items {
			if item.Verdict != "unverified" {
				b.Fatalf("the review found %s to be %q", item.ID, item.Verdict)
			}
		}
		if len(items) != len(numbers) {
			b.Fatalf("the review has %d items for %d numbers", len(items), len(numbers))
		}
	}
	note("a review of %d numbers took %.2f s, raw reads %.2f s", len(numbers), median(c.work), median(c.baseline))
	report("review_vs_vault", c.slowdown())
}
