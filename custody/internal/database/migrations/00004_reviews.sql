-- +goose Up
CREATE TABLE reviews (
    id               TEXT PRIMARY KEY,
    name             TEXT NOT NULL,
    state            TEXT NOT NULL,
    phase            TEXT NOT NULL,
    scope            TEXT NOT NULL,
    method           TEXT NOT NULL,
    max_pin_age_days BIGINT NOT NULL,
    every_days       BIGINT NOT NULL,
    limits           TEXT NOT NULL,
    policy           TEXT NOT NULL,
    accounts         TEXT NOT NULL,
    probes           TEXT NOT NULL,
    requested_by     TEXT NOT NULL,
    closed_by        TEXT NOT NULL,
    created_at       BIGINT NOT NULL,
    due_at           BIGINT NOT NULL,
    closed_at        BIGINT NOT NULL,
    next_at          BIGINT NOT NULL,
    wake_at          BIGINT NOT NULL
);

-- The id is the number's, or "meta:" and Meta's id for one that is not in
-- custody. An item begins with the defaults, when the scope is frozen.
CREATE TABLE review_items (
    review_id TEXT NOT NULL REFERENCES reviews,
    id        TEXT NOT NULL,
    number_id TEXT NOT NULL,
    seen      BOOLEAN NOT NULL DEFAULT FALSE,
    skipped   TEXT NOT NULL DEFAULT '',
    severity  TEXT NOT NULL DEFAULT '',
    snapshot  TEXT NOT NULL DEFAULT '{}',
    upto      BIGINT NOT NULL DEFAULT 0,
    decision  TEXT NOT NULL DEFAULT 'null',
    run_id    TEXT NOT NULL DEFAULT '',
    PRIMARY KEY (review_id, id)
);
CREATE INDEX review_items_by_number ON review_items (number_id);

ALTER TABLE surveys ADD COLUMN review_id TEXT NOT NULL DEFAULT '';
ALTER TABLE surveys ADD COLUMN walk BOOLEAN NOT NULL DEFAULT FALSE;
ALTER TABLE surveys ADD COLUMN strays BOOLEAN NOT NULL DEFAULT FALSE;
ALTER TABLE numbers ADD COLUMN revoked TEXT NOT NULL DEFAULT '[]';
ALTER TABLE pin_versions ADD COLUMN misses BIGINT NOT NULL DEFAULT 0;
