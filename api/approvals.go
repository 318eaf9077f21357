package api

import (
	"context"

	"github.com/pinward/pinward/api/internal/oas"
	"github.com/pinward/pinward/custody"
)

func (s *server) RequestApproval(ctx context.Context, r oas.RequestApprovalRequestObject) (oas.RequestApprovalResponseObject, error) {
	a, err := s.custody.RequestApproval(ctx, caller(ctx), r.Ref, r.Body.Reason)
	return oas.RequestApproval201JSONResponse(a), err
}

func (s *server) ListApprovals(ctx context.Context, r oas.ListApprovalsRequestObject) (oas.ListApprovalsResponseObject, error) {
	page, err := s.custody.Approvals(ctx, caller(ctx), custody.ApprovalState(r.Params.State), custody.Paging{Limit: r.Params.Limit, Cursor: r.Params.Cursor})
	return oas.ListApprovals200JSONResponse(page), err
}

func (s *server) Approve(ctx context.Context, r oas.ApproveRequestObject) (oas.ApproveResponseObject, error) {
	a, err := s.custody.Approve(ctx, caller(ctx), r.ID, note(r.Body))
	return oas.Approve200JSONResponse(a), err
}

func (s *server) Deny(ctx context.Context, r oas.DenyRequestObject) (oas.DenyResponseObject, error) {
	a, err := s.custody.Deny(ctx, caller(ctx), r.ID, note(r.Body))
	return oas.Deny200JSONResponse(a), err
}
