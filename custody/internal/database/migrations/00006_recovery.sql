-- +goose Up
-- The secret store's recovery markers that have become audit entries.
CREATE TABLE recoveries (id TEXT PRIMARY KEY);
