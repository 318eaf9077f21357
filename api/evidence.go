package api

import (
	"bytes"
	"context"

	"github.com/pinward/pinward/api/internal/oas"
)

func (s *server) ExportReview(ctx context.Context, r oas.ExportReviewRequestObject) (oas.ExportReviewResponseObject, error) {
	archive, err := s.custody.ExportReview(ctx, caller(ctx), r.ID)
	return oas.ExportReview200ApplicationZipResponse{Body: bytes.NewReader(archive), ContentLength: int64(len(archive))}, err
}
