// Package oas is the server side of openapi.yaml, generated. An overlay makes
// its schemas aliases of the custody types, so handlers map nothing.
package oas

import _ "embed"

//go:generate cp ../../../openapi.yaml openapi.gen.yaml
//go:generate go tool oapi-codegen -config config.yaml openapi.gen.yaml

// Spec is a copy of the document at the root, which go:embed cannot reach.
//
//go:embed openapi.gen.yaml
var Spec []byte
