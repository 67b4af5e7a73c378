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
