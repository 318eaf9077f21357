package main

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/pinward/pinward/cmd/internal/client"
	"github.com/pinward/pinward/custody"
)

// storageFlags adds the flags that say where a server keeps things.
func storageFlags(cmd *cobra.Command, config *custody.Config) {
	config.SecretStore = custody.StoreEmbedded
	f := cmd.Flags()
	f.StringVar(&config.DataDir, "data-dir", defaultDataDir(), "the `DIR` of the SQLite database and the embedded secret store")
	f.StringVar(&config.KeyFile, "key-file", "", "the `FILE` of the embedded store's key; by default secrets.key in --data-dir")
	f.StringVar(&config.DatabaseURL, "database-url", "", "a PostgreSQL `URL`, in place of SQLite; one with a password belongs in PINWARD_DATABASE_URL")
	enumFlag(cmd, &config.SecretStore, "secret-store", "where PINs are kept", custody.StoreEmbedded, custody.StoreVault)
	vaultMountFlag(cmd, &config.Vault)
	vault := &config.Vault
	vault.Auth = custody.VaultToken
	enumFlag(cmd, &vault.Auth, "vault-auth", "how to log in to Vault", custody.VaultToken, custody.VaultAppRole, custody.VaultKubernetes)
	f.StringVar(&vault.AuthMount, "vault-auth-mount", "", "the `PATH` of the auth method; by default its name")
	f.StringVar(&vault.Role, "vault-role", "", "the Kubernetes `ROLE`, or the AppRole's role id")
	f.StringVar(&vault.SecretIDFile, "vault-secret-id-file", "", "the `FILE` of the AppRole's secret id")
	f.StringVar(&vault.JWTFile, "vault-jwt-file", "", "the `FILE` of the Kubernetes token; by default the service account's")
}

func vaultMountFlag(cmd *cobra.Command, config *custody.VaultConfig) {
	cmd.Flags().StringVar(&config.Mount, "vault-mount", defaultVaultMount, "the `PATH` of the KV v2 mount in the Vault at VAULT_ADDR")
}

func checkStorage(config custody.Config) error {
	if config.DataDir == "" && (config.DatabaseURL == "" || config.SecretStore != custody.StoreVault) {
		return usageErrorf("--data-dir is required, except with both PostgreSQL and Vault")
	}
	return checkVaultLogin(config.Vault)
}

// checkVaultLogin refuses a flag that would be ignored: the server would run
// on some other token than was meant.
func checkVaultLogin(v custody.VaultConfig) error {
	logsIn := v.Auth == custody.VaultAppRole || v.Auth == custody.VaultKubernetes
	switch {
	case logsIn && v.Role == "":
		return usageErrorf("--vault-auth %s needs --vault-role", v.Auth)
	case !logsIn && v.Role+v.AuthMount != "":
		return usageErrorf("--vault-role and --vault-auth-mount need --vault-auth approle or kubernetes")
	case (v.Auth == custody.VaultAppRole) != (v.SecretIDFile != ""):
		return usageErrorf("--vault-auth approle and --vault-secret-id-file go together")
	case v.Auth != custody.VaultKubernetes && v.JWTFile != "":
		return usageErrorf("--vault-jwt-file needs --vault-auth kubernetes")
	}
	return nil
}

// defaultDataDir is empty for a user without a home.
func defaultDataDir() string {
	dir, err := os.UserConfigDir()
	if err != nil {
		return ""
	}
	return filepath.Join(dir, "pinward")
}

// localFailure gives a problem of custody, called in this process, the look
// that it would have had from a server. With no server's log to hold the
// cause, that is shown too.
func localFailure(err error) error {
	p, ok := errors.AsType[*custody.Problem](err)
	if !ok {
		return err
	}
	f := &failure{
		exit:    cmp.Or(exitForClass[p.Class], exitFailed),
		problem: client.Problem{Code: string(p.Code), Detail: p.Detail, Remedy: p.Remedy, Field: p.Field},
	}
	if cause := p.Unwrap(); cause != nil && !strings.Contains(p.Detail, cause.Error()) {
		f.problem.Detail = aside(p.Detail, cause.Error())
	}
	return f
}

var exitForClass = map[custody.Class]exitCode{
	custody.Invalid:     exitUsage,
	custody.Denied:      exitDenied,
	custody.NotFound:    exitNotFound,
	custody.Conflict:    exitConflict,
	custody.Unavailable: exitUnavailable,
}
