package login

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strings"
	"sync"
	"time"
	"unicode"

	"github.com/golang-jwt/jwt/v5"
)

const maxToken = 64 << 10

// Source gives the token for one request. It is asked each time, since a
// command may wait for longer than a token lasts.
type Source func(context.Context) (string, error)

// Fixed is the source of a token that never changes. origin names it in errors.
func Fixed(origin, token string) Source {
	return func(context.Context) (string, error) { return checkToken(origin, token) }
}

// File is the source of a token that something else keeps fresh in a file, as
// Kubernetes does. Errors give origin and not the path, which may be a token
// put in the wrong variable.
func File(origin, path string) Source {
	return func(context.Context) (string, error) {
		text, err := os.ReadFile(path)
		if err != nil {
			return "", fmt.Errorf("%s names no file that can be read: %w", origin, errors.Unwrap(err))
		}
		return checkToken("the file that "+origin+" names", string(text))
	}
}

func checkToken(origin, text string) (string, error) {
	token := strings.TrimSpace(text)
	if token == "" || len(token) > maxToken || strings.ContainsFunc(token, unicode.IsControl) {
		return "", fmt.Errorf("%s holds no token", origin)
	}
	return token, nil
}

// GitHubActions is the source of a job's own OIDC token, for an audience.
func GitHubActions(requestURL, requestToken, audience string) Source {
	var (
		mu     sync.Mutex
		token  string
		expiry time.Time
	)
	return func(ctx context.Context) (_ string, err error) {
		mu.Lock()
		defer mu.Unlock()
		if !fresh(expiry) {
			token, expiry, err = askGitHub(ctx, requestURL, requestToken, audience)
		}
		return token, err
	}
}

func askGitHub(ctx context.Context, requestURL, requestToken, audience string) (token string, expiry time.Time, err error) {
	if err := checkURL("ACTIONS_ID_TOKEN_REQUEST_URL", requestURL); err != nil {
		return "", expiry, err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, requestURL, nil)
	if err != nil {
		return "", expiry, err
	}
	query := req.URL.Query()
	query.Set("audience", audience)
	req.URL.RawQuery = query.Encode()
	req.Header.Set("Authorization", "Bearer "+requestToken)
	resp, err := web.Do(req)
	if e, ok := errors.AsType[*url.Error](err); ok {
		err = e.Err
	}
	if err != nil {
		return "", expiry, fmt.Errorf("GitHub Actions is %w: %w", ErrUnavailable, err)
	}
	defer resp.Body.Close()
	if resp.StatusCode >= http.StatusInternalServerError {
		return "", expiry, fmt.Errorf("GitHub Actions is %w: HTTP %d", ErrUnavailable, resp.StatusCode)
	}
	var (
		reply struct {
			Value string `json:"value"`
		}
		claims jwt.RegisteredClaims
	)
	// The server verifies the token. Only its expiry matters here.
	if err = json.NewDecoder(io.LimitReader(resp.Body, maxToken)).Decode(&reply); err == nil {
		_, _, err = jwt.NewParser().ParseUnverified(reply.Value, &claims)
	}
	if err != nil || claims.ExpiresAt == nil {
		return "", expiry, fmt.Errorf("GitHub Actions gave no token: HTTP %d", resp.StatusCode)
	}
	return reply.Value, claims.ExpiresAt.Time, nil
}
