package database

import (
	"context"
	"database/sql"
	"errors"
	"log/slog"
	"time"

	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver"
	"github.com/riverqueue/river/riverdriver/riverdatabasesql"
	"github.com/riverqueue/river/riverdriver/riversqlite"
	"github.com/riverqueue/river/rivermigrate"
)

// Job wakes the work on one row. It carries nothing but the row's id: the row
// is the truth, so a job that is lost or doubled costs only time.
type Job struct {
	Task string `json:"task"`
	ID   string `json:"id,omitempty"`
}

// Kind implements [river.JobArgs].
func (Job) Kind() string { return "wake" }

// Task is a kind of job. Each has workers of its own, so that a slow one
// delays no other.
type Task struct {
	Name    string
	Workers int
	// Prompt says that someone may be waiting. A job that is due again, or whose
	// notification River dropped, is found only by polling, which an idle server pays for.
	Prompt bool
	// Every, if set, has one server wake the task at that interval.
	Every time.Duration
	// Run returns how soon to run again; 0 means not at all.
	Run func(ctx context.Context, id string) (again time.Duration, err error)
}

// Queue runs jobs through River.
type Queue struct{ client *river.Client[*sql.Tx] }

func (db *DB) queueDriver() riverdriver.Driver[*sql.Tx] {
	if p, ok := db.engine.(*postgres); ok {
		return riverdatabasesql.NewWithPgxListener(db.write.DB, p.listener)
	}
	return riversqlite.New(db.write.DB)
}

func (db *DB) migrateQueue(ctx context.Context) error {
	migrator, err := rivermigrate.New(db.queueDriver(), &rivermigrate.Config{Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		return err
	}
	_, err = migrator.Migrate(ctx, rivermigrate.DirectionUp, nil)
	return err
}

// NewQueue returns a queue that takes jobs at once, and runs them after Start.
func (db *DB) NewQueue(log *slog.Logger, tasks []Task) (*Queue, error) {
	w := &worker{log: log, tasks: map[string]Task{}}
	config := &river.Config{
		Logger:                      slog.New(warningsOnly{log.Handler()}),
		Workers:                     river.NewWorkers(),
		Queues:                      map[string]river.QueueConfig{},
		FetchCooldown:               5 * time.Millisecond,
		FetchPollInterval:           2 * time.Second,
		JobTimeout:                  -1,
		MaxAttempts:                 1,
		CompletedJobRetentionPeriod: time.Minute,
	}
	river.AddWorker(config.Workers, w)
	for _, task := range tasks {
		w.tasks[task.Name] = task
		queue := river.QueueConfig{MaxWorkers: task.Workers}
		if task.Prompt {
			queue.FetchPollInterval = 250 * time.Millisecond
		}
		config.Queues[task.Name] = queue
		if task.Every > 0 {
			config.PeriodicJobs = append(config.PeriodicJobs, river.NewPeriodicJob(
				river.PeriodicInterval(task.Every),
				func() (river.JobArgs, *river.InsertOpts) {
					return Job{Task: task.Name}, &river.InsertOpts{Queue: task.Name}
				},
				&river.PeriodicJobOpts{RunOnStart: true}))
		}
	}
	client, err := river.NewClient(db.queueDriver(), config)
	return &Queue{client}, err
}

// Add enqueues jobs in the transaction s.
func (q *Queue) Add(s Session, jobs []Job) error {
	if len(jobs) == 0 {
		return nil
	}
	params := make([]river.InsertManyParams, len(jobs))
	for i, job := range jobs {
		params[i] = river.InsertManyParams{Args: job, InsertOpts: &river.InsertOpts{Queue: job.Task}}
	}
	_, err := q.client.InsertManyTx(s.ctx, s.tx, params)
	return failed(err)
}

// Start runs jobs until Stop.
func (q *Queue) Start(ctx context.Context) error {
	return q.client.Start(context.WithoutCancel(ctx))
}

// Stop lets running jobs finish within grace, and then cancels them.
func (q *Queue) Stop(grace time.Duration) error {
	ctx, cancel := context.WithTimeout(context.Background(), grace)
	defer cancel()
	if err := q.client.Stop(ctx); !errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	return q.client.StopAndCancel(context.Background())
}

// longestSnooze bounds how long a job lingers. Work that is due later is
// started by the sweep, from its row.
const longestSnooze = time.Minute

type worker struct {
	river.WorkerDefaults[Job]
	log   *slog.Logger
	tasks map[string]Task
}

// Work never hands River an error, because River would store its text.
func (w *worker) Work(ctx context.Context, job *river.Job[Job]) error {
	again, err := w.tasks[job.Args.Task].Run(ctx, job.Args.ID)
	if err != nil {
		w.log.ErrorContext(ctx, "background work failed; the next sweep tries again",
			"task", job.Args.Task, "id", job.Args.ID, "error", err)
		return nil
	}
	if again > 0 && again <= longestSnooze {
		return river.JobSnooze(again)
	}
	return nil
}

type warningsOnly struct{ slog.Handler }

func (h warningsOnly) Enabled(ctx context.Context, level slog.Level) bool {
	return level >= slog.LevelWarn && h.Handler.Enabled(ctx, level)
}
