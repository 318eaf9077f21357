package plan

import (
	"time"

	"github.com/pinward/pinward/custody/internal/graph"
)

// Pace is how long to pause before the next of many reads. The allowance is
// shared with whatever sends the messages, so Pinward backs off well before
// Meta would make it.
func Pace(u graph.Usage) time.Duration {
	switch {
	case u.RegainIn > 0:
		return u.RegainIn
	case u.Percent >= 95:
		return time.Minute
	case u.Percent >= 85:
		return 5 * time.Second
	case u.Percent >= 70:
		return time.Second
	}
	return 0
}
