package main

import (
	"cmp"
	"context"
	"errors"
	"net/url"
	"strings"

	"github.com/pinward/pinward/cmd/internal/login"
)

func (a *app) serverAddress() (*url.URL, error) {
	u, err := url.Parse(strings.TrimRight(cmp.Or(a.getenv("PINWARD_ADDR"), "http://"+defaultListen), "/"))
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil, fail(exitUsage, "PINWARD_ADDR is not an http or https URL", "export PINWARD_ADDR=http://"+defaultListen)
	}
	return u, nil
}

// credential is where a command's tokens come from.
type credential struct {
	source login.Source
	origin string
	// remedy says what to do when the source gives no token.
	remedy string
}

func (c credential) token(ctx context.Context) (string, error) {
	token, err := c.source(ctx)
	if err != nil {
		return "", signInFailure(err, c.remedy)
	}
	return token, nil
}

func signInFailure(err error, remedy string) *failure {
	f := fail(exitDenied, "not signed in: "+err.Error(), remedy)
	if errors.Is(err, login.ErrUnavailable) {
		f = fail(exitUnavailable, err.Error(), "try again when it answers")
	}
	f.cause = err
	return f
}

// credentialFor picks the first source that is set up. One that then fails is
// not passed over: the command would act as somebody else.
func (a *app) credentialFor(server *url.URL) (credential, error) {
	if c := a.environmentCredential(server); c.source != nil {
		return c, nil
	}
	if store, err := login.StoreFor(server); err == nil && store.Exists() {
		return credential{source: store.Token, remedy: a.commandLine("login")}, nil
	}
	return credential{}, fail(exitDenied, "not signed in to "+server.Redacted(), a.commandLine("login")+"; or, "+a.issueAdvice())
}

// environmentCredential has no source if the environment names none.
func (a *app) environmentCredential(server *url.URL) credential {
	const tokenVariable, fileVariable = "PINWARD_TOKEN", "PINWARD_TOKEN_FILE"
	if token := a.getenv(tokenVariable); token != "" {
		return credential{login.Fixed(tokenVariable, token), tokenVariable, "unset it; or, " + a.issueAdvice()}
	}
	if path := a.getenv(fileVariable); path != "" {
		return credential{login.File(fileVariable, path), fileVariable, "set it to the path of a file that holds a token, or unset it"}
	}
	if address, token := a.getenv("ACTIONS_ID_TOKEN_REQUEST_URL"), a.getenv("ACTIONS_ID_TOKEN_REQUEST_TOKEN"); address != "" && token != "" {
		audience := cmp.Or(a.getenv("PINWARD_AUDIENCE"), server.Redacted())
		return credential{login.GitHubActions(address, token, audience), "the token of GitHub Actions", "give the job the permission id-token: write"}
	}
	return credential{}
}

func (a *app) issueAdvice() string {
	return "on the server's machine: export PINWARD_TOKEN=$(" + a.commandLine("token", "issue", "--subject", "HANDLE", "--role", "ROLE") + ")"
}
