package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/pinward/pinward/api"
	"github.com/pinward/pinward/custody"
	"github.com/pinward/pinward/policies"
)

// noRevealLimit is how custody spells --reveal-limit 0.
const noRevealLimit = -1

func (a *app) serveCommand() *cobra.Command {
	var (
		config      custody.Config
		network     networkFlags
		policyFiles []string
		door        entrance
		oidcFile    string
		keepBuiltin bool
	)
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run the server",
		Long: `Run the server. It needs no set-up: by default it uses SQLite and the embedded secret store.

Each flag is also an environment variable: --data-dir is PINWARD_DATA_DIR.
With --secret-store vault it reads VAULT_ADDR, VAULT_NAMESPACE and VAULT_CACERT,
and VAULT_TOKEN unless --vault-auth names a login.`,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if err := cmp.Or(checkStorage(config), checkLimits(config)); err != nil {
				return err
			}
			config.RevealLimit = cmp.Or(config.RevealLimit, noRevealLimit)
			if config.Policy, err = loadPolicies(policyFiles); err != nil {
				return err
			}
			config.Logger = slog.New(slog.NewJSONHandler(a.term.Err, nil))
			if door.publicURL, err = parsePublicURL(door.publicURL); err != nil {
				return err
			}
			if door.issuers, err = a.loadIssuers(oidcFile, config.Logger); err != nil {
				return err
			}
			config.DisableBuiltinIssuer = oidcFile != "" && !keepBuiltin
			address, err := network.configure(&door, config.Logger)
			if err != nil {
				return err
			}
			return localFailure(a.serve(cmd.Context(), address, door, config))
		},
	}
	storageFlags(cmd, &config)
	network.add(cmd)
	f := cmd.Flags()
	f.StringVar(&door.publicURL, "public-url", "", "the `URL` at which browsers reach the server; by default that of --listen")
	f.StringVar(&oidcFile, "oidc", "", "a YAML `FILE` of OpenID Connect issuers to trust; turns the built-in issuer off")
	f.BoolVar(&keepBuiltin, "builtin-issuer", false, "keep accepting the built-in issuer's tokens beside those of --oidc")
	f.StringVar(&config.GraphURL, "graph-url", custody.DefaultGraphURL, "the base `URL` of Meta's Graph API")
	f.DurationVar(&config.GraphTimeout, "graph-timeout", time.Minute, "how long to wait for Meta's answer")
	f.IntVar(&config.GraphConcurrency, "graph-concurrency", 32, "the most calls to Meta at once")
	f.DurationVar(&config.SettleTime, "settle-time", 10*time.Minute, "how long an unanswered request to Meta may still land")
	f.StringVar(&config.AlertURL, "alert-url", "", "the `URL` that receives alerts; Slack's is a secret, and belongs in PINWARD_ALERT_URL")
	f.StringVar(&config.TestTemplate, "test-template", "hello_world", "the `TEMPLATE` that register --test-to sends")
	f.StringVar(&config.TestLanguage, "test-language", "en_US", "the `LANGUAGE` of that template")
	f.IntVar(&config.RevealLimit, "reveal-limit", custody.DefaultRevealLimit, "the most reveals a minute for each caller, on each server; 0 for no limit")
	f.StringSliceVar(&policyFiles, "policy", nil, "a `FILE` of Cedar policies to add to the default ones; repeatable")
	a.readFromEnvironment(cmd)
	return cmd
}

// checkLimits refuses a zero, which custody would take for its default.
func checkLimits(config custody.Config) error {
	switch {
	case config.GraphTimeout <= 0:
		return usageErrorf("--graph-timeout must be more than zero")
	case config.GraphConcurrency <= 0:
		return usageErrorf("--graph-concurrency must be more than zero")
	case config.SettleTime <= 0:
		return usageErrorf("--settle-time must be more than zero")
	case config.RevealLimit < 0:
		return usageErrorf("--reveal-limit cannot be negative; 0 means no limit")
	}
	return nil
}

func loadPolicies(paths []string) (*policies.Engine, error) {
	var sources []policies.Source
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			return nil, usageErrorf("--policy: %v", err)
		}
		sources = append(sources, policies.Source{Name: path, Text: string(text)})
	}
	engine, err := policies.New(sources...)
	if err != nil {
		return nil, usageErrorf("--policy: %v", err)
	}
	return engine, nil
}

// parsePublicURL spells the URL as a browser spells an origin.
func parsePublicURL(text string) (string, error) {
	if text == "" {
		return "", nil
	}
	origin := strings.ToLower(strings.TrimSuffix(text, "/"))
	u, err := url.Parse(origin)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" || origin != u.Scheme+"://"+u.Host {
		return "", usageErrorf("--public-url takes a scheme and a host with no path, such as https://pinward.example.com")
	}
	return strings.TrimSuffix(origin, map[string]string{"http": ":80", "https": ":443"}[u.Scheme]), nil
}

func (a *app) loadIssuers(path string, log *slog.Logger) (api.Issuers, error) {
	if path == "" {
		return api.Issuers{}, nil
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return api.Issuers{}, usageErrorf("--oidc: %v", err)
	}
	issuers, err := api.NewIssuers(api.IssuerConfig{Settings: text, Getenv: a.getenv, Logger: log})
	if err != nil {
		return api.Issuers{}, usageErrorf("--oidc: %s: %v", path, err)
	}
	return issuers, nil
}

func (a *app) serve(ctx context.Context, address *net.TCPAddr, door entrance, config custody.Config) error {
	listener, err := net.ListenTCP("tcp", address)
	if err != nil {
		return fail(exitFailed, err.Error(), "choose another address with --listen")
	}
	defer listener.Close()
	files, _ := os.ReadDir(config.DataDir)
	s, err := door.start(ctx, listener, config)
	if err != nil {
		return err
	}
	log := config.Logger
	log.Info("listening", "address", listener.Addr().String(), "tls", door.tls != nil, "version", version(), "data_dir", config.DataDir, "secret_store", config.SecretStore)
	if len(files) == 0 && !config.DisableBuiltinIssuer {
		log.Info("to sign in, issue a token on this machine and put it in PINWARD_TOKEN", "command", a.issueHint(config))
	}
	findings, _ := s.custody.Readiness(ctx) // /readyz reports what stops a reveal
	for _, f := range findings {
		log.Warn(f.Detail, "code", f.Code, "remedy", f.Remedy)
	}
	err = s.wait(ctx)
	log.Info("shutting down")
	if err := errors.Join(err, s.stop()); err != nil {
		return fmt.Errorf("serve: %w", err)
	}
	log.Info("stopped")
	return nil
}

// issueHint spells the command that issues a token for a server's storage.
func (a *app) issueHint(config custody.Config) string {
	args := []string{"token", "issue", "--subject", "you@example.com", "--role", "admin"}
	if dir, err := filepath.Abs(config.DataDir); err == nil && config.DataDir != defaultDataDir() {
		args = append(args, "--data-dir", dir)
	}
	if key, err := filepath.Abs(config.KeyFile); err == nil && config.KeyFile != "" {
		args = append(args, "--key-file", key)
	}
	if config.SecretStore == custody.StoreVault {
		args = append(args, "--secret-store", custody.StoreVault, "--vault-mount", config.Vault.Mount)
	}
	if v := config.Vault; v.Role != "" {
		for _, flag := range [][]string{
			{"--vault-auth", v.Auth}, {"--vault-auth-mount", v.AuthMount}, {"--vault-role", v.Role},
			{"--vault-secret-id-file", v.SecretIDFile}, {"--vault-jwt-file", v.JWTFile},
		} {
			if flag[1] != "" {
				args = append(args, flag...)
			}
		}
	}
	return when(config.DatabaseURL != "", "PINWARD_DATABASE_URL=... ") + a.commandLine(args...)
}
