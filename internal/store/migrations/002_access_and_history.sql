-- +goose Up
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
    profile     TEXT NOT NULL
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
