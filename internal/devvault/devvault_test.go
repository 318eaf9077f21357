package devvault_test

import (
	"context"
	"errors"
	"os"
	"testing"

	"github.com/pinward/pinward/internal/devvault"
)

func skipWithoutVault(t *testing.T, err error) {
	t.Helper()
	if errors.Is(err, devvault.ErrNotInstalled) && os.Getenv("CI") == "" {
		t.Skip(err)
	}
}

func TestStartSaysWhenVaultIsNotInstalled(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	if _, err := devvault.Start(t.Context()); !errors.Is(err, devvault.ErrNotInstalled) {
		t.Fatalf("Start: %v", err)
	}
}

func TestStartGivesUpWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := devvault.Start(ctx)
	skipWithoutVault(t, err)
	if !errors.Is(err, context.Canceled) {
		t.Fatalf("Start: %v", err)
	}
}

func TestServerOutlivesItsContextUntilStop(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	s, err := devvault.Start(ctx)
	cancel()
	skipWithoutVault(t, err)
	if err != nil {
		t.Fatal(err)
	}
	defer s.Stop()

	if _, err := s.Token(t.Context(), "default"); err != nil {
		t.Errorf("a token for an existing policy: %v", err)
	}
	if _, err := s.Token(t.Context(), "misspelt"); err == nil {
		t.Error("got a token for a policy that does not exist")
	}
	s.Stop()
	if _, err := s.Root().Sys().Health(); err == nil {
		t.Error("Vault still answers after Stop")
	}
}
