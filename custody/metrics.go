package custody

import (
	"context"
	"database/sql"
	"errors"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/pinward/pinward/custody/internal/graph"
	"github.com/pinward/pinward/custody/internal/plan"
)

// metrics are served without a token, so no label names a number or a person.
type metrics struct {
	s       *Service
	entries *prometheus.CounterVec
	graph   *prometheus.HistogramVec
	numbers *prometheus.Desc
}

func newMetrics(s *Service) *metrics {
	return &metrics{
		s: s,
		entries: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "pinward_audit_entries_total", Help: "Audit entries written by this server.",
		}, []string{"action", "outcome"}),
		graph: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name: "pinward_graph_call_seconds", Help: "Calls to Meta.", Buckets: []float64{.1, .3, 1, 3, 10, 30, 60},
		}, []string{"call", "outcome"}),
		numbers: prometheus.NewDesc("pinward_numbers", "Numbers in custody.", []string{"pin_state"}, nil),
	}
}

func (m *metrics) register(r prometheus.Registerer) error {
	if r == nil {
		return nil
	}
	return errors.Join(r.Register(m.entries), r.Register(m.graph), r.Register(m))
}

func (m *metrics) logged(entries []*entryRow) {
	for _, e := range entries {
		m.entries.WithLabelValues(e.Action, string(e.Outcome)).Inc()
	}
}

func (m *metrics) graphCall(call string, outcome graph.Outcome, took time.Duration) {
	m.graph.WithLabelValues(call, string(outcome)).Observe(took.Seconds())
}

// Describe implements [prometheus.Collector].
func (m *metrics) Describe(out chan<- *prometheus.Desc) { out <- m.numbers }

// Collect reads the gauges from the database, so that all replicas agree. They
// are left out while it is down.
func (m *metrics) Collect(out chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Second)
	defer cancel()
	counts := map[PINState]int{}
	err := m.s.db.Reader(ctx).Each(`SELECT pin_state, COUNT(*) FROM numbers GROUP BY pin_state`, nil, func(rows *sql.Rows) error {
		var (
			state PINState
			count int
		)
		err := rows.Scan(&state, &count)
		counts[state] = count
		return err
	})
	if err != nil {
		return
	}
	for _, state := range plan.States {
		out <- prometheus.MustNewConstMetric(m.numbers, prometheus.GaugeValue, float64(counts[state]), string(state))
	}
}
