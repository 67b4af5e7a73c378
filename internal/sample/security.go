package sample

import (
	"context"
	"embed"
	"fmt"
	"strings"
	"text/template"
	"time"

	"github.com/iceblink/iceblink/internal/client"
)

const (
	// Days is how far back the security events go.
	Days = 45
	day  = 24 * time.Hour
	// addresses is how many source addresses sign in.
	addresses = 200_000
)

//go:embed *.sql
var scripts embed.FS

var generators = template.Must(template.New("").Funcs(template.FuncMap{
	// DuckDB's hash of the row number gives the same data on every run, whatever
	// the threads do. Each stream is independent of the others.
	"uniform": func(stream int) string { return fmt.Sprintf("(hash(i * 16 + %d) >> 44)::INTEGER / 1048576", stream) },
	"pick": func(fraction string, values ...string) string {
		return fmt.Sprintf("['%s'][1 + floor(%d * %s)::INTEGER]", strings.Join(values, "', '"), len(values), fraction)
	},
}).ParseFS(scripts, "security.sql"))

// Security is a lakehouse of sign-ins, processes and what an analyst joins them to.
type Security struct {
	// Rows is the number of sign-ins. The other event tables are in proportion.
	Rows int64
	// End is the midnight at which the events end.
	End time.Time
}

// NewSecurity returns a lakehouse whose events end with yesterday.
func NewSecurity(rows int64) Security {
	return Security{Rows: rows, End: time.Now().UTC().Truncate(day)}
}

// span is what a generator makes: rows numbered from First, spread over a time.
type span struct {
	First, Rows int64
	Start       int64   // microseconds since 1970
	Days        float64 // the length of the time
	Addresses   int
}

func generate(table string, first, rows int64, from, to time.Time) (string, error) {
	var sql strings.Builder
	err := generators.ExecuteTemplate(&sql, table, span{first, rows, from.UnixMicro(), to.Sub(from).Hours() / 24, addresses})
	return sql.String(), err
}

// securityTables lists each table with how many sign-ins there are to one of its
// rows, or zero if its size is fixed.
var securityTables = []struct {
	name, layout string
	per          int64
}{
	{name: "applications"},
	{name: "users"},
	{name: "hosts"},
	{name: "ip_reputation"},
	{name: "malware_detections", per: 1000},
	{name: "process_events", layout: "PARTITIONED BY (day(ts))", per: 5},
	{name: "auth_events", layout: "PARTITIONED BY (day(ts))", per: 1},
}

// CreateTable generates one table in the namespace "security".
func (s Security) CreateTable(ctx context.Context, c *client.Client, name string) error {
	for _, table := range securityTables {
		if table.name != name {
			continue
		}
		query, err := generate(name, 0, max(s.Rows/max(table.per, 1), 1), s.End.Add(-Days*day), s.End)
		if err != nil {
			return err
		}
		if _, err := c.Run(ctx, "CREATE SCHEMA IF NOT EXISTS security"); err != nil {
			return err
		}
		_, err = c.Run(ctx, "CREATE TABLE security."+name+" "+table.layout+" AS "+query)
		return err
	}
	return fmt.Errorf("the security data set has no table %q", name)
}

// Append adds sign-ins to the last twelve hours, with event ids from first on.
func (s Security) Append(ctx context.Context, c *client.Client, first, rows int64) error {
	query, err := generate("auth_events", first, rows, s.End.Add(-12*time.Hour), s.End)
	if err != nil {
		return err
	}
	_, err = c.Run(ctx, "INSERT INTO security.auth_events "+query)
	return err
}

// Address returns the nth source address, counting from the least busy. It is
// the "address" of security.sql.
func Address(n int) string {
	n = addresses - 1 - n
	return fmt.Sprintf("100.%d.%d.%d", 64+n/65536, n/256%256, n%256)
}
