// Package httpstatus is the one table from a problem to its HTTP status, for the
// API and the console.
package httpstatus

import (
	"net/http"

	"github.com/pinward/pinward/custody"
)

var statusOf = map[custody.Class]int{
	custody.Internal:        http.StatusInternalServerError,
	custody.Invalid:         http.StatusBadRequest,
	custody.Unauthenticated: http.StatusUnauthorized,
	custody.Denied:          http.StatusForbidden,
	custody.NotFound:        http.StatusNotFound,
	custody.Conflict:        http.StatusConflict,
	custody.Rationed:        http.StatusTooManyRequests,
	custody.MetaRefused:     http.StatusUnprocessableEntity,
	custody.MetaFailed:      http.StatusBadGateway,
	custody.Unavailable:     http.StatusServiceUnavailable,
}

// Of returns the status for a class of problems.
func Of(c custody.Class) int { return statusOf[c] }
