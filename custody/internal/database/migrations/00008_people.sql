-- +goose Up
-- A built-in token is good only while its subject's row lists it.
ALTER TABLE people DROP COLUMN revoked_tokens;
ALTER TABLE people ADD COLUMN live_tokens TEXT NOT NULL DEFAULT '[]';

-- The latest handle other than their own that a person's token has given.
ALTER TABLE people ADD COLUMN newer_name TEXT NOT NULL DEFAULT '';
CREATE INDEX people_by_newer_name ON people (newer_name);
