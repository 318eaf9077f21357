package api

import (
	"context"

	"github.com/pinward/pinward/api/internal/oas"
)

func (s *server) GetStatus(ctx context.Context, _ oas.GetStatusRequestObject) (oas.GetStatusResponseObject, error) {
	status, err := s.custody.Status(ctx, caller(ctx))
	return oas.GetStatus200JSONResponse(status), err
}

func (s *server) ImportRows(ctx context.Context, r oas.ImportRowsRequestObject) (oas.ImportRowsResponseObject, error) {
	results, err := s.custody.Import(ctx, caller(ctx), *r.Body)
	return oas.ImportRows200JSONResponse{Items: results}, err
}

func (s *server) Discover(ctx context.Context, r oas.DiscoverRequestObject) (oas.DiscoverResponseObject, error) {
	found, err := s.custody.Discover(ctx, caller(ctx), r.Name, *r.Body)
	return oas.Discover200JSONResponse(found), err
}
