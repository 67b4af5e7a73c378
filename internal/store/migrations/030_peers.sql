-- +goose Up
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
