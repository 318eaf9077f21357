package api

import (
	"context"

	"github.com/pinward/pinward/api/internal/oas"
	"github.com/pinward/pinward/custody"
)

func (s *server) ListTokens(ctx context.Context, r oas.ListTokensRequestObject) (oas.ListTokensResponseObject, error) {
	page, err := s.custody.Tokens(ctx, caller(ctx), r.Params.Subject, custody.Paging{Limit: r.Params.Limit, Cursor: r.Params.Cursor})
	return oas.ListTokens200JSONResponse(page), err
}

func (s *server) RevokeToken(ctx context.Context, r oas.RevokeTokenRequestObject) (oas.RevokeTokenResponseObject, error) {
	t, err := s.custody.RevokeToken(ctx, caller(ctx), r.ID, note(r.Body))
	return oas.RevokeToken200JSONResponse(t), err
}

// MakeLink puts the secret in the fragment, which no browser sends or logs.
func (s *server) MakeLink(ctx context.Context, _ oas.MakeLinkRequestObject) (oas.MakeLinkResponseObject, error) {
	link, err := s.custody.Link(ctx, caller(ctx))
	return oas.MakeLink201JSONResponse{Path: "/console/link#" + link.Secret, ExpiresAt: link.ExpiresAt}, err
}
