package catalogtest

import (
	"archive/tar"
	"compress/gzip"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
)

// FixtureRoot is where the fixtures' writers put them. Relocate it to where they are unpacked.
const FixtureRoot = "s3://fixtures"

// Fixture is a table that Trino or PyIceberg wrote, with the rows that its writer read back.
type Fixture struct {
	Name, Metadata string
	Refs           map[string]struct {
		SnapshotID string `json:"snapshot_id"`
	}
	Current   struct{ Expected string }
	Snapshots []struct{ ID, Expected string }
	// History is the location of each of its metadata files, the oldest first.
	History []string
}

// UnpackFixtures extracts catalog/testdata/written-by-others.tar.gz, and returns its tables.
func UnpackFixtures(archivePath, dir string) ([]Fixture, error) {
	if err := Unpack(archivePath, dir); err != nil {
		return nil, err
	}
	content, err := os.ReadFile(filepath.Join(dir, "index.json"))
	if err != nil {
		return nil, err
	}
	var index struct{ Tables []Fixture }
	if err := json.Unmarshal(content, &index); err != nil {
		return nil, err
	}
	for i, f := range index.Tables {
		versions, err := filepath.Glob(filepath.Join(dir, filepath.Dir(strings.TrimPrefix(f.Metadata, FixtureRoot)), "*.metadata.json"))
		if err != nil {
			return nil, err
		}
		for _, version := range versions {
			index.Tables[i].History = append(index.Tables[i].History, FixtureRoot+strings.TrimPrefix(version, dir))
		}
	}
	return index.Tables, nil
}

// Unpack extracts the files of a .tar.gz archive.
func Unpack(archivePath, dir string) error {
	archive, err := os.Open(archivePath)
	if err != nil {
		return err
	}
	defer archive.Close()
	unzipped, err := gzip.NewReader(archive)
	if err != nil {
		return err
	}
	for entries := tar.NewReader(unzipped); ; {
		header, err := entries.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if header.Typeflag != tar.TypeReg || !filepath.IsLocal(header.Name) {
			continue
		}
		path := filepath.Join(dir, header.Name)
		content, err := io.ReadAll(entries)
		if err := errors.Join(err, os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, content, 0o644)); err != nil {
			return err
		}
	}
}
