package secrets

import (
	"context"
	"errors"

	"github.com/pinward/pinward/custody/internal/redacted"
)

const identityPath = "identity"

// Identity names a store and holds the keys of the servers that share it.
type Identity struct {
	ID             string
	IssuerKey      redacted.Text // signs the built-in issuer's tokens
	AuditKey       redacted.Text // signs checkpoints
	AuditPublicKey string
}

type identityWire struct {
	header
	ID             string `json:"id"`
	IssuerKey      string `json:"issuer_key"`
	AuditKey       string `json:"audit_key"`
	AuditPublicKey string `json:"audit_public_key"`
}

// Identity returns the store's identity, or ErrNotFound if it has none yet.
func (s *Store) Identity(ctx context.Context) (Identity, error) {
	w, _, err := load[identityWire](ctx, s.backend, identityPath)
	return Identity{
		ID:             w.ID,
		IssuerKey:      redacted.New(w.IssuerKey),
		AuditKey:       redacted.New(w.AuditKey),
		AuditPublicKey: w.AuditPublicKey,
	}, err
}

// CreateIdentity stores proposed unless the store has an identity, and returns
// the one that it has now. Servers that start together all get the same.
func (s *Store) CreateIdentity(ctx context.Context, proposed Identity) (Identity, error) {
	if err := requireText(proposed.IssuerKey, proposed.AuditKey); err != nil {
		return Identity{}, err
	}
	err := create(ctx, s.backend, identityPath, identityWire{
		header:         currentHeader,
		ID:             proposed.ID,
		IssuerKey:      proposed.IssuerKey.Expose(),
		AuditKey:       proposed.AuditKey.Expose(),
		AuditPublicKey: proposed.AuditPublicKey,
	})
	if err != nil && !errors.Is(err, errConflict) {
		return Identity{}, err
	}
	return s.Identity(ctx)
}
