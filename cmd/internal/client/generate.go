// Package client is the HTTP client of Pinward's API, generated from
// openapi.yaml. The commands reach the server through nothing else.
package client

//go:generate go tool oapi-codegen -config codegen.yaml ../../../openapi.yaml
