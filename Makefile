.PHONY: build demo test lint generate

# Builds bin/pinward.
build:
	CGO_ENABLED=0 go build -o bin/pinward ./cmd/pinward

# Runs Pinward against a simulated Meta, on a real Vault when one can be had.
demo: build
	@scripts/demo

# Runs every test, on a real Vault, SQLite, PostgreSQL and Chromium.
test:
	@scripts/test

lint:
	@scripts/lint

# Rewrites the generated code, which is committed.
generate:
	go generate ./...
