-- +goose Up
CREATE TABLE installation (id TEXT NOT NULL);

CREATE TABLE views (
    key        TEXT PRIMARY KEY,
    definition TEXT NOT NULL
);

CREATE TABLE reflections (
    key        TEXT PRIMARY KEY,
    definition TEXT NOT NULL
);

CREATE TABLE refreshes (
    id            INTEGER PRIMARY KEY,
    reflection_id TEXT NOT NULL,
    record        TEXT NOT NULL
);

CREATE INDEX refreshes_by_reflection ON refreshes (reflection_id, id);

CREATE TABLE tokens (
    key        TEXT PRIMARY KEY,
    definition TEXT NOT NULL
);

-- Times are microseconds since 1970. What record holds is repeated in the
-- columns that are searched.
CREATE TABLE queries (
    id          TEXT PRIMARY KEY,
    started     BIGINT NOT NULL,
    token_id    TEXT NOT NULL,
    kind        TEXT NOT NULL,
    state       TEXT NOT NULL,
    elapsed_ms  DOUBLE PRECISION NOT NULL,
    reflections TEXT NOT NULL,
    statement   TEXT NOT NULL,
    record      TEXT NOT NULL,
    profile     TEXT NOT NULL,
    user_name   TEXT NOT NULL
);

CREATE INDEX queries_by_time ON queries (started);

-- How many queries of each minute took about how long.
CREATE TABLE activity (
    started  BIGINT NOT NULL,
    token_id TEXT NOT NULL,
    outcome  TEXT NOT NULL,
    latency  BIGINT NOT NULL,
    queries  BIGINT NOT NULL,
    PRIMARY KEY (started, token_id, outcome, latency)
);

-- The greatest lag of any reflection that was seen in each minute.
CREATE TABLE lags (
    started BIGINT PRIMARY KEY,
    lag_ms  BIGINT NOT NULL
);

CREATE TABLE feeds (
    key        TEXT PRIMARY KEY,
    definition TEXT NOT NULL
);

CREATE TABLE publications (
    key        TEXT PRIMARY KEY,
    definition TEXT NOT NULL
);

CREATE TABLE changes (
    reflection_id TEXT NOT NULL,
    sequence      INTEGER NOT NULL,
    kind          TEXT NOT NULL,
    data          BLOB NOT NULL,
    PRIMARY KEY (reflection_id, sequence)
);

CREATE TABLE patterns (
    key        TEXT PRIMARY KEY,
    definition TEXT NOT NULL
);

CREATE TABLE autopilot (
    key        TEXT PRIMARY KEY,
    definition TEXT NOT NULL
);

CREATE TABLE ledger (
    start          INTEGER NOT NULL,
    reflection_id  TEXT NOT NULL,
    queries        INTEGER NOT NULL,
    accelerated    INTEGER NOT NULL,
    accelerated_ms REAL NOT NULL,
    base_ms        REAL NOT NULL,
    saved_ms       REAL NOT NULL,
    estimated_ms   REAL NOT NULL,
    refreshes      INTEGER NOT NULL,
    refresh_ms     REAL NOT NULL,
    bytes          INTEGER NOT NULL,
    PRIMARY KEY (reflection_id, start)
) WITHOUT ROWID;

-- How often each collection has changed, for the servers that keep it in memory.
CREATE TABLE revisions (
    collection TEXT PRIMARY KEY,
    revision   BIGINT NOT NULL
);

-- The latest commit to each reflection's storage, by the reflection's id.
CREATE TABLE versions (
    key        TEXT PRIMARY KEY,
    definition TEXT NOT NULL
);

-- A lease expires in milliseconds since 1970, by the database's clock.
CREATE TABLE leases (
    name    TEXT PRIMARY KEY,
    holder  TEXT NOT NULL,
    expires BIGINT NOT NULL
);
