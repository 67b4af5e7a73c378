-- +goose Up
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
