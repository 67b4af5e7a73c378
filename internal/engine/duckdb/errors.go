package duckdb

import (
	"context"
	"regexp"
	"strings"

	"github.com/iceblink/iceblink/internal/fault"
)

// codes maps the kind that starts a DuckDB message. The C API gives no error
// type for a failed prepare, so the text is the one source that always exists.
var codes = map[string]fault.Code{
	"Parser":                 fault.Syntax,
	"Syntax":                 fault.Syntax,
	"Binder":                 fault.InvalidQuery,
	"Catalog":                fault.InvalidQuery,
	"Mismatch Type":          fault.InvalidQuery,
	"Invalid type":           fault.InvalidQuery,
	"Parameter Not Resolved": fault.InvalidQuery,
	"Parameter Not Allowed":  fault.InvalidQuery,
	"Dependency":             fault.InvalidQuery,
	"Conversion":             fault.Execution,
	"Out of Range":           fault.Execution,
	"Decimal":                fault.Execution,
	"Divide by Zero":         fault.Execution,
	"Invalid Input":          fault.Execution,
	"Constraint":             fault.Execution,
	"Not implemented":        fault.Unsupported,
	"Missing Extension":      fault.Unsupported,
	"Extension Autoloading":  fault.Unsupported,
	"Permission":             fault.Forbidden,
	"Invalid Configuration":  fault.Forbidden,
	"Out of Memory":          fault.LimitExceeded,
	"Object Size":            fault.LimitExceeded,
	"TransactionContext":     fault.Conflict,
	"IO":                     fault.Unavailable,
	"Serialization":          fault.Corrupt,
	"Data Corruption":        fault.Corrupt,
	"INTERRUPT":              fault.Cancelled,
}

var (
	// excerpt is the quotation of the statement, which is ours, not the user's.
	excerpt = regexp.MustCompile(`\n+LINE \d+: .*(\n *\^+)?`)
	// advice names settings of DuckDB's, which no user may change.
	advice = regexp.MustCompile(`(?s)\s*(Possible solutions:|Use "SET |Database is launched in in-memory mode).*`)
	// damaged matches what the Parquet reader says, under several kinds, of a
	// file that is cut short or overwritten.
	damaged = regexp.MustCompile(`No magic bytes found|too small to be a Parquet file|Footer length error|TProtocolException|Failed to read file|[Ff]ile is (likely )?corrupt|Parquet file is likely corrupted`)
)

// classify turns one of DuckDB's messages into an error with a code.
func classify(ctx context.Context, message string) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	message, _, _ = strings.Cut(excerpt.ReplaceAllString(message, ""), "\n\nStack Trace:")
	message = strings.TrimSpace(advice.ReplaceAllString(message, ""))
	kind, text, _ := strings.Cut(message, " Error: ")
	code, known := codes[kind]
	switch {
	case code != fault.InvalidQuery && code != fault.Syntax && damaged.MatchString(message):
		code = fault.Corrupt
	case !known:
		code = fault.Internal
	}
	if !known {
		text = message
	}
	return fault.Errorf(code, "%s", text)
}
