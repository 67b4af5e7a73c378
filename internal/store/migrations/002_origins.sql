-- +goose Up
-- Where the database was last opened, and what it was copied from.
CREATE TABLE origins (
    key        TEXT PRIMARY KEY,
    definition TEXT NOT NULL
);
