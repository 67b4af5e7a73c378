-- +goose Up
ALTER TABLE queries ADD COLUMN user_name TEXT NOT NULL DEFAULT '';
