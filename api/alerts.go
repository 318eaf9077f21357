package api

import (
	"context"

	"github.com/pinward/pinward/api/internal/oas"
	"github.com/pinward/pinward/custody"
)

func (s *server) GetSending(ctx context.Context, r oas.GetSendingRequestObject) (oas.GetSendingResponseObject, error) {
	sending, err := s.custody.Sending(ctx, caller(ctx), r.Ref)
	return oas.GetSending200JSONResponse(sending), err
}

func (s *server) ListAlerts(ctx context.Context, r oas.ListAlertsRequestObject) (oas.ListAlertsResponseObject, error) {
	page, err := s.custody.Alerts(ctx, caller(ctx), custody.Paging(r.Params))
	return oas.ListAlerts200JSONResponse(page), err
}

func (s *server) GetAlertKey(ctx context.Context, _ oas.GetAlertKeyRequestObject) (oas.GetAlertKeyResponseObject, error) {
	key, err := s.custody.AlertKey(ctx, caller(ctx))
	return oas.GetAlertKey200JSONResponse{Key: key}, err
}
