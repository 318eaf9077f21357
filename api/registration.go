package api

import (
	"context"

	"github.com/pinward/pinward/api/internal/oas"
	"github.com/pinward/pinward/custody"
)

func (s *server) RegisterNumber(ctx context.Context, r oas.RegisterNumberRequestObject) (oas.RegisterNumberResponseObject, error) {
	op, err := s.custody.Register(ctx, caller(ctx), r.Ref, *r.Body)
	op, stopped := s.follow(ctx, op, r.Params.Prefer)
	if stopped {
		return oas.RegisterNumber200JSONResponse(op), nil
	}
	return oas.RegisterNumber202JSONResponse(op), err
}

func (s *server) DeregisterNumber(ctx context.Context, r oas.DeregisterNumberRequestObject) (oas.DeregisterNumberResponseObject, error) {
	op, err := s.custody.Deregister(ctx, caller(ctx), r.Ref, *r.Body)
	op, stopped := s.follow(ctx, op, r.Params.Prefer)
	if stopped {
		return oas.DeregisterNumber200JSONResponse(op), nil
	}
	return oas.DeregisterNumber202JSONResponse(op), err
}

func (s *server) RequestCode(ctx context.Context, r oas.RequestCodeRequestObject) (oas.RequestCodeResponseObject, error) {
	n, err := s.custody.RequestCode(ctx, caller(ctx), r.Ref, *r.Body)
	return oas.RequestCode200JSONResponse(n), err
}

func (s *server) EnterCode(ctx context.Context, r oas.EnterCodeRequestObject) (oas.EnterCodeResponseObject, error) {
	n, err := s.custody.EnterCode(ctx, caller(ctx), r.Ref, *r.Body)
	return oas.EnterCode200JSONResponse(n), err
}

func (s *server) ExplainError(ctx context.Context, r oas.ExplainErrorRequestObject) (oas.ExplainErrorResponseObject, error) {
	x, err := s.custody.ExplainFor(ctx, caller(ctx), r.Ref, r.Body.Error)
	return oas.ExplainError200JSONResponse(x), err
}

func (s *server) CheckNumber(ctx context.Context, r oas.CheckNumberRequestObject) (oas.CheckNumberResponseObject, error) {
	p := r.Params
	check, err := s.custody.Check(ctx, caller(ctx), r.Ref, custody.CheckOptions{Migration: p.Migration, From: string(p.From), Destination: p.Destination})
	return oas.CheckNumber200JSONResponse(check), err
}

func (s *server) CheckWABA(ctx context.Context, r oas.CheckWABARequestObject) (oas.CheckWABAResponseObject, error) {
	p := r.Params
	page, err := s.custody.CheckWABA(ctx, caller(ctx), r.ID,
		custody.CheckOptions{Migration: p.Migration, From: string(p.From), Destination: p.Destination},
		custody.Paging{Limit: p.Limit, Cursor: p.Cursor})
	return oas.CheckWABA200JSONResponse(page), err
}
