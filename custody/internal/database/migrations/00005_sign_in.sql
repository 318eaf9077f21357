-- +goose Up
-- What the built-in issuer has signed. The token itself is not kept.
CREATE TABLE tokens (
    id         TEXT PRIMARY KEY,
    subject    TEXT NOT NULL,
    roles      TEXT NOT NULL,
    teams      TEXT NOT NULL,
    issued_by  TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    expires_at BIGINT NOT NULL,
    revoked_at BIGINT NOT NULL
);
CREATE INDEX tokens_by_subject ON tokens (subject, id);

-- Console sessions and one-time links, under a keyed hash of their secret.
CREATE TABLE passes (
    digest     TEXT PRIMARY KEY,
    bearer     TEXT NOT NULL,
    seal       TEXT NOT NULL,
    expires_at BIGINT NOT NULL
);

-- A built-in token is good only while its subject's row lists it.
ALTER TABLE people ADD COLUMN live_tokens TEXT NOT NULL DEFAULT '[]';

-- The latest handle other than their own that a person's token has given.
ALTER TABLE people ADD COLUMN newer_name TEXT NOT NULL DEFAULT '';
CREATE INDEX people_by_newer_name ON people (newer_name);
CREATE UNIQUE INDEX people_by_identity ON people (issuer, subject) WHERE issuer <> '';
