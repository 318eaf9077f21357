package secrets

import (
	"context"
	"errors"
	"sync"
	"time"
)

const (
	minRenewalGap   = time.Second
	maxRenewalRetry = 10 * time.Second
)

// startRenewal proves the token and, if it can be renewed, keeps it alive until
// close. Past the token's maximum TTL nothing can, and Check then fails; a
// periodic token has no such limit.
func (v *vault) startRenewal(ctx context.Context) error {
	type token struct {
		Renewable bool `json:"renewable"`
	}
	t, err := get[token](ctx, v, "auth/token/lookup-self", nil)
	if errors.Is(err, ErrNotFound) {
		return v.notVault()
	}
	if err != nil || !t.Renewable {
		return err
	}
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	var renewer sync.WaitGroup
	renewer.Go(func() { keepAlive(ctx, v.renew) })
	v.stopRenewal = func() {
		cancel()
		renewer.Wait()
	}
	return nil
}

func (v *vault) renew(ctx context.Context) (time.Duration, error) {
	secret, err := v.client.Auth().Token().RenewSelfWithContext(ctx, 0)
	if err != nil {
		return 0, err
	}
	return secret.TokenTTL()
}

// keepAlive renews at once, and then whenever half of the lease has passed. It
// never gives up, because a sealed or unreachable Vault may come back in time.
func keepAlive(ctx context.Context, renew func(context.Context) (time.Duration, error)) {
	var lease time.Duration
	for {
		wait := min(lease/10, maxRenewalRetry)
		if ttl, err := renew(ctx); err == nil {
			lease, wait = ttl, ttl/2
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(max(wait, minRenewalGap)):
		}
	}
}
