package testenv_test

import (
	"os"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/pinward/pinward/internal/testenv"
)

func TestMain(m *testing.M) { os.Exit(testenv.Main(m)) }

func TestEachPostgresDatabaseStartsEmpty(t *testing.T) {
	for range 2 {
		conn, err := pgx.Connect(t.Context(), testenv.Postgres(t))
		if err != nil {
			t.Fatal(err)
		}
		// Left open on purpose: dropping the database must not depend on it.
		if _, err := conn.Exec(t.Context(), "CREATE TABLE numbers (id TEXT)"); err != nil {
			t.Fatal(err)
		}
	}
}

func TestSharedVaultTokenReachesOnlyItsOwnMount(t *testing.T) {
	mine, theirs := testenv.SharedVault(t), testenv.SharedVault(t)
	client, err := mine.Root().Clone()
	if err != nil {
		t.Fatal(err)
	}
	client.SetToken(mine.Token)
	if _, err := client.Logical().Read(mine.Mount + "/config"); err != nil {
		t.Errorf("own mount: %v", err)
	}
	if _, err := client.Logical().Read(theirs.Mount + "/config"); err == nil {
		t.Error("the token reads another test's mount")
	}
}
