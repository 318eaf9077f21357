package custody

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/pinward/pinward/custody/internal/database"
)

// The kinds of background work. Their names are stored with the jobs.
const (
	taskOperate    = "operate"
	taskMirror     = "mirror"
	taskAlert      = "alert"
	taskInspect    = "inspect"
	taskSurvey     = "survey"
	taskWatch      = "watch"
	taskUnattended = "unattended"
	taskChore      = "chore"
	taskExpire     = "expire"
	taskRotateDue  = "rotate_due"
	taskReview     = "review"
	taskSweep      = "sweep"
)

const sweepInterval = 30 * time.Second

func (s *Service) tasks() []database.Task {
	return []database.Task{
		// Workers also wait for the stores, so it takes more of them than
		// calls to keep Meta busy.
		{Name: taskOperate, Workers: s.config.GraphConcurrency * 3 / 2, Prompt: true, Run: s.operate},
		{Name: taskUnattended, Workers: s.config.GraphConcurrency * 3 / 2, Run: s.operate},
		{Name: taskChore, Workers: 32, Prompt: true, Run: s.doChore},
		{Name: taskExpire, Workers: 1, Run: s.expireHandover},
		{Name: taskRotateDue, Workers: 4, Run: s.rotateDue},
		{Name: taskMirror, Workers: 4, Run: s.mirror},
		{Name: taskAlert, Workers: 4, Run: s.deliver},
		{Name: taskInspect, Workers: 4, Run: s.inspect},
		{Name: taskSurvey, Workers: 4, Run: s.survey},
		{Name: taskWatch, Workers: 2, Run: s.watch},
		{Name: taskReview, Workers: 2, Run: s.attendReview},
		{Name: taskSweep, Workers: 1, Every: sweepInterval, Run: s.sweep},
	}
}

// due says, for each task, which rows need it at the time $1. Jobs only make
// work prompt; these queries are what make it certain.
var due = []struct{ task, query string }{
	{taskOperate, `SELECT id FROM operations WHERE finished_at = 0 AND due_at <= $1 AND leased_until <= $1 AND NOT unattended`},
	{taskUnattended, `SELECT id FROM operations WHERE finished_at = 0 AND due_at <= $1 AND leased_until <= $1 AND unattended`},
	{taskChore, `SELECT id FROM chores WHERE state IN ('pending', 'failed', 'manual') AND due_at > 0 AND due_at <= $1`},
	{taskExpire, `SELECT id FROM runs WHERE state = 'proposed' AND expires_at <= $1`},
	{taskRotateDue, `SELECT id FROM numbers WHERE rotate_at > 0 AND rotate_at <= $1`},
	{taskMirror, `SELECT id FROM numbers WHERE NOT mirrored AND created_at <= $1`},
	{taskAlert, `SELECT id FROM alerts WHERE state = 'pending' AND due_at <= $1 AND ` + firstInLine},
	{taskInspect, `SELECT name FROM connections WHERE inspect_at <= $1`},
	{taskSurvey, `SELECT id FROM surveys WHERE due_at <= $1`},
	{taskReview, `SELECT id FROM reviews WHERE wake_at > 0 AND wake_at <= $1 OR next_at > 0 AND next_at <= $1`},
	{taskWatch, `SELECT id FROM numbers WHERE watch_at > 0 AND watch_at <= $1`},
}

// sweep signs the log, and wakes whatever is due.
func (s *Service) sweep(ctx context.Context, _ string) (again time.Duration, err error) {
	_, unsigned := s.checkpoint(ctx)
	if is(unsigned, codeLogDiverged) {
		return 0, unsigned // what such a database takes to be due may have been done long ago
	}
	unmarked := s.takeInRecoveries(ctx)
	err = s.background(ctx, func(tx *txn) error {
		for _, d := range due {
			ids, err := database.Column[string](tx.db, d.query+` LIMIT 1000`, tx.now)
			if err != nil {
				return err
			}
			for _, id := range ids {
				tx.wake(d.task, id)
			}
		}
		return cmp.Or(tx.forgetOldEvents(), tx.forgetOldPasses(), tx.forgetOldKeys())
	})
	return 0, errors.Join(unmarked, err, unsigned)
}

// releaseLeases frees the work of servers that are known to be gone. If
// one lives after all, its claim is overtaken and it writes nothing.
func (s *Service) releaseLeases(ctx context.Context) error {
	return s.background(ctx, func(tx *txn) error {
		err := cmp.Or(
			tx.db.Exec(`UPDATE operations SET leased_until = 0 WHERE finished_at = 0`),
			tx.db.Exec(`UPDATE surveys SET due_at = $1 WHERE tries = 0`, tx.now),
			tx.db.Exec(`UPDATE reviews SET wake_at = $1 WHERE state = 'checking' AND wake_at > 0`, tx.now))
		if err != nil {
			return err
		}
		open, err := operations.List(tx.db, `WHERE finished_at = 0`)
		for _, op := range open {
			tx.wake(op.task(), op.ID)
		}
		return err
	})
}

// look is background work's sight of the database.
func (s *Service) look(ctx context.Context) *view {
	return &view{call: &call{Caller: system}, s: s, db: s.db.Reader(ctx), now: s.now()}
}
