package graph

import (
	"context"
	"errors"
	"net/url"
	"slices"
	"time"
)

// lastExpiry is the end of the year 9999, past which a time does not marshal.
const lastExpiry = 253402300799

// Token is what Meta says of an access token.
type Token struct {
	Valid     bool
	ExpiresAt time.Time // zero: never
	Scopes    []string
}

// MissingScopes lists the scopes that writes need and t lacks.
func (t Token) MissingScopes() []string {
	var missing []string
	for _, scope := range []string{"whatsapp_business_management", "whatsapp_business_messaging"} {
		if !slices.Contains(t.Scopes, scope) {
			missing = append(missing, scope)
		}
	}
	return missing
}

// Token asks Meta about the session's own token. A dead token can come back
// either as not Valid or as an error of the kind [TokenInvalid].
func (s Session) Token(ctx context.Context) (Token, error) {
	query := url.Values{"input_token": {s.credentials.Token.Expose()}}
	return perform(ctx, s, call{name: "token", node: byName("debug_token"), query: query}, readToken)
}

func readToken(r reply) (Token, error) {
	data := r.body.Get("data")
	valid := data.Get("is_valid")
	if !valid.IsBool() {
		return Token{}, errors.New("the reply does not say whether the token is valid")
	}
	t := Token{Valid: valid.Bool()}
	if seconds := data.Get("expires_at").Int(); seconds > 0 {
		t.ExpiresAt = time.Unix(min(seconds, lastExpiry), 0).UTC()
	}
	for _, v := range elements(data.Get("scopes")) {
		if scope := r.clean.text(v.Str); scope != "" {
			t.Scopes = append(t.Scopes, scope)
		}
	}
	return t, nil
}
