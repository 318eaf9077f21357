-- +goose Up
-- Counts the commits that changed or deleted a row. While it stands still, a
-- row that a call has read is still current.
ALTER TABLE audit_head ADD COLUMN edits BIGINT NOT NULL DEFAULT 0;
