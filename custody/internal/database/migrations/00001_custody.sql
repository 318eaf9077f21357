-- One text for SQLite and PostgreSQL. Times are microseconds since 1970, with 0
-- for none; absent text is empty; nothing is NULL. No column holds a PIN, a
-- token, or a hash of either.

-- +goose Up
CREATE TABLE settings (
    name  TEXT PRIMARY KEY,
    value TEXT NOT NULL
);

-- Every write transaction begins by updating this row, so writers take turns.
-- edits counts the commits that changed or deleted a row.
CREATE TABLE audit_head (tree BYTEA NOT NULL, edits BIGINT NOT NULL);
INSERT INTO audit_head VALUES ('', 0);

-- The entry's bytes are the record; the other columns only find it.
CREATE TABLE audit_entries (
    seq       BIGINT PRIMARY KEY,
    at        BIGINT NOT NULL,
    actor     TEXT NOT NULL,
    action    TEXT NOT NULL,
    outcome   TEXT NOT NULL,
    number_id TEXT NOT NULL,
    notable   BOOLEAN NOT NULL,
    entry     BYTEA NOT NULL,
    hashes    BYTEA NOT NULL
);
CREATE INDEX audit_by_actor ON audit_entries (actor, seq);
CREATE INDEX audit_by_action ON audit_entries (action, seq);
CREATE INDEX audit_by_number ON audit_entries (number_id, seq);
CREATE INDEX audit_notable ON audit_entries (number_id, seq) WHERE notable;

CREATE TABLE people (
    handle         TEXT PRIMARY KEY,
    issuer         TEXT NOT NULL,
    subject        TEXT NOT NULL,
    service        BOOLEAN NOT NULL,
    roles          TEXT NOT NULL,
    teams          TEXT NOT NULL,
    last_seen_at   BIGINT NOT NULL,
    offboarded_at  BIGINT NOT NULL,
    offboarding_id TEXT NOT NULL
);

CREATE TABLE connections (
    name           TEXT PRIMARY KEY,
    credentials_id TEXT NOT NULL,
    state          TEXT NOT NULL,
    scopes         TEXT NOT NULL,
    missing_scopes TEXT NOT NULL,
    expires_at     BIGINT NOT NULL,
    checked_at     BIGINT NOT NULL,
    has_app_secret BOOLEAN NOT NULL,
    inspect_at     BIGINT NOT NULL,
    supplied_by    TEXT NOT NULL,
    created_at     BIGINT NOT NULL
);

CREATE TABLE numbers (
    id                   TEXT PRIMARY KEY,
    phone_number_id      TEXT NOT NULL,
    waba_id              TEXT NOT NULL,
    connection           TEXT NOT NULL,
    display_phone_number TEXT NOT NULL,
    phone_key            TEXT NOT NULL,
    verified_name        TEXT NOT NULL,
    owner                TEXT NOT NULL REFERENCES people,
    team                 TEXT NOT NULL,
    pin_state            TEXT NOT NULL,
    standing             TEXT NOT NULL,
    budget               TEXT NOT NULL,
    serving              TEXT NOT NULL,
    meta_status          TEXT NOT NULL,
    meta_checked_at      BIGINT NOT NULL,
    notices              TEXT NOT NULL,
    watch_at             BIGINT NOT NULL,
    code_contact         TEXT NOT NULL,
    outstanding_code     TEXT NOT NULL,
    rules                TEXT NOT NULL,
    schedule             TEXT NOT NULL,
    rotate_at            BIGINT NOT NULL,
    released_to          TEXT NOT NULL,
    released_at          BIGINT NOT NULL,
    disclosed            BOOLEAN NOT NULL,
    open_operation       TEXT NOT NULL,
    revision             BIGINT NOT NULL,
    mirror_digest        TEXT NOT NULL,
    mirrored             BOOLEAN NOT NULL,
    created_at           BIGINT NOT NULL
);
CREATE INDEX numbers_by_meta_id ON numbers (phone_number_id);
CREATE UNIQUE INDEX numbers_unique_meta_id ON numbers (phone_number_id) WHERE phone_number_id <> '';
CREATE INDEX numbers_by_phone ON numbers (phone_key);
CREATE INDEX numbers_by_owner ON numbers (owner, id);
CREATE INDEX numbers_by_team ON numbers (team, id);
CREATE INDEX numbers_by_waba ON numbers (waba_id, id);
CREATE INDEX numbers_by_connection ON numbers (connection, id);
CREATE INDEX numbers_by_state ON numbers (pin_state, id);
CREATE INDEX numbers_to_watch ON numbers (watch_at) WHERE watch_at > 0;
CREATE INDEX numbers_to_rotate ON numbers (rotate_at) WHERE rotate_at > 0;
CREATE INDEX numbers_to_mirror ON numbers (id) WHERE NOT mirrored;

-- The number that last had each of Meta's ids, also after it gave the id up.
CREATE TABLE meta_ids (
    phone_number_id TEXT PRIMARY KEY,
    number_id       TEXT NOT NULL REFERENCES numbers
);

-- The phone numbers that an edit has taken from a number.
CREATE TABLE former_phones (
    phone_key TEXT NOT NULL,
    number_id TEXT NOT NULL REFERENCES numbers,
    PRIMARY KEY (phone_key, number_id)
);

CREATE TABLE pin_versions (
    id         TEXT PRIMARY KEY,
    number_id  TEXT NOT NULL REFERENCES numbers,
    source     TEXT NOT NULL,
    refused    BOOLEAN NOT NULL,
    created_by TEXT NOT NULL,
    created_at BIGINT NOT NULL
);
CREATE INDEX pin_versions_by_number ON pin_versions (number_id, id);

CREATE TABLE knowers (
    number_id  TEXT NOT NULL,
    version_id TEXT NOT NULL REFERENCES pin_versions,
    handle     TEXT NOT NULL,
    PRIMARY KEY (number_id, version_id, handle)
);
CREATE INDEX knowers_by_handle ON knowers (handle, number_id);

CREATE TABLE operations (
    id           TEXT PRIMARY KEY,
    number_id    TEXT NOT NULL REFERENCES numbers,
    kind         TEXT NOT NULL,
    method       TEXT NOT NULL,
    state        TEXT NOT NULL,
    verdict      TEXT NOT NULL,
    detail       TEXT NOT NULL,
    skipped      TEXT NOT NULL,
    problem      TEXT NOT NULL,
    waiting_for  TEXT NOT NULL,
    due_at       BIGINT NOT NULL,
    version_id   TEXT NOT NULL,
    attempts     BIGINT NOT NULL,
    meta_reply   TEXT NOT NULL,
    reason       TEXT NOT NULL,
    requested_by TEXT NOT NULL,
    created_at   BIGINT NOT NULL,
    finished_at  BIGINT NOT NULL,
    test_message TEXT NOT NULL,
    orders       TEXT NOT NULL,
    audit_seq    BIGINT NOT NULL,
    unattended   BOOLEAN NOT NULL,
    phase        TEXT NOT NULL,
    tries        BIGINT NOT NULL,
    claim        BIGINT NOT NULL,
    leased_until BIGINT NOT NULL,
    deadline     BIGINT NOT NULL,
    in_doubt     BOOLEAN NOT NULL
);
CREATE UNIQUE INDEX one_open_operation ON operations (number_id) WHERE finished_at = 0;
CREATE INDEX operations_by_number ON operations (number_id, id);
CREATE INDEX operations_by_state ON operations (state, id);

-- The fingerprint is taken of the request with its secrets masked.
CREATE TABLE idempotency_keys (
    actor       TEXT NOT NULL,
    name        TEXT NOT NULL,
    fingerprint TEXT NOT NULL,
    result      TEXT NOT NULL,
    created_at  BIGINT NOT NULL,
    PRIMARY KEY (actor, name)
);
