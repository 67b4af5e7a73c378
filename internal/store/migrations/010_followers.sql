-- +goose Up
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
