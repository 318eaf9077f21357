package custody

import (
	"context"
	"sync"
	"time"
)

// carriers run the operations whose caller supplied a Meta token. That token
// is in this process's memory and nowhere else, so no job can do it.
type carriers struct {
	ctx  context.Context
	stop context.CancelFunc
	all  sync.WaitGroup
}

func (c *carriers) close() {
	c.stop()
	c.all.Wait()
}

// carry runs an operation on token until it ends or waits for a person. If the
// process stops first, a worker finds it without a token and fails it.
func (s *Service) carry(id string, token Secret) {
	ctx := s.carriers.ctx
	s.carriers.all.Go(func() {
		for {
			w := &worker{s: s, ctx: ctx, token: token}
			again, err := w.run(id)
			if err != nil {
				s.log.ErrorContext(ctx, "an operation on a supplied token failed", "operation", id, "error", err)
			}
			if again == 0 || w.op.State == opWaiting && w.op.WaitingFor != waitingForTime {
				return
			}
			select {
			case <-time.After(again):
			case <-ctx.Done():
				return
			}
		}
	})
}

func tokenGone() *Problem {
	return conflict(codeTokenGone, "The server stopped, and the token supplied for this call went with it.",
		"Run `pinward number check REF`, and if need be register again with the token.")
}
