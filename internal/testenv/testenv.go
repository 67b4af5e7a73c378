package testenv

import (
	"crypto/rand"
	"database/sql"
	"net/url"
	"os"
	"strings"
	"testing"

	_ "github.com/jackc/pgx/v5/stdlib" // The PostgreSQL driver.
	"github.com/stretchr/testify/require"
)

// Need returns the variable ICEBLINK_TEST_name, or skips the test.
func Need(t testing.TB, name string) string {
	t.Helper()
	value := os.Getenv("ICEBLINK_TEST_" + name)
	if value == "" {
		t.Skipf("ICEBLINK_TEST_%s is not set; `make test-interop` and `make test-trino` start the services", name)
	}
	return value
}

// Unique returns a name that no other test uses on a shared service.
func Unique(stem string) string { return stem + "_" + strings.ToLower(rand.Text()[:8]) }

// Postgres returns the URL of a new, empty database.
func Postgres(t testing.TB) string {
	t.Helper()
	address, err := url.Parse(Need(t, "POSTGRES"))
	require.NoError(t, err)
	db, err := sql.Open("pgx", address.String())
	require.NoError(t, err)
	defer db.Close()
	address.Path = Unique("test")
	_, err = db.ExecContext(t.Context(), "CREATE DATABASE "+address.Path)
	require.NoError(t, err)
	return address.String()
}

// S3 returns the Iceberg properties that lead to SeaweedFS. Its bucket "lake" is free to use.
func S3(t testing.TB) map[string]string {
	t.Helper()
	return map[string]string{
		"s3.endpoint": Need(t, "S3"), "s3.region": "us-east-1",
		"s3.access-key-id": "example-id", "s3.secret-access-key": "example-secret",
	}
}
