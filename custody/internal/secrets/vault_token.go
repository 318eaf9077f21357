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

// tokenFacts is what Vault says of a token. Times are in seconds, and 0 is none.
type tokenFacts struct {
	Renewable      bool  `json:"renewable"`
	TTL            int64 `json:"ttl"`
	CreationTTL    int64 `json:"creation_ttl"`
	Period         int64 `json:"period"`
	ExplicitMaxTTL int64 `json:"explicit_max_ttl"`
}

func (v *vault) lookUpToken(ctx context.Context) (*tokenFacts, error) {
	t, err := get[tokenFacts](ctx, v, "auth/token/lookup-self", nil)
	if errors.Is(err, ErrNotFound) {
		return nil, v.notVault()
	}
	return t, err
}

// startRenewal keeps the token alive until close. Nothing can keep a token
// that was given past its maximum TTL; a periodic one has no such limit.
func (v *vault) startRenewal(ctx context.Context, renew func(context.Context) (time.Duration, error)) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	var renewer sync.WaitGroup
	renewer.Go(func() { keepAlive(ctx, renew) })
	v.stopRenewal = func() {
		cancel()
		renewer.Wait()
	}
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
