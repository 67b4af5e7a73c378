package trino

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/iceblink/iceblink/catalog"
	"github.com/iceblink/iceblink/internal/plan"
)

// DuckDB takes the greatest and least stored times for infinities, and Trino
// for ordinary ones. These limits are far from both those and any real time.
const (
	farYears = 30_000
	farDays  = farYears * 365
	farTimes = "an infinite date or time"
)

func finiteTime(sql string) string {
	return guard(fmt.Sprintf("abs(year(%s)) < %d", sql, farYears), sql, farTimes)
}

// bounded keeps infinite times from Trino. A guard would stop it from skipping
// files, so there is one only where the files have no bounds.
func (p *printer) bounded(files *catalog.FileSet, f plan.Field, sql string) string {
	if !f.Type.IsTime() || !files.HasValues(f.ID) {
		return sql
	}
	far := int64(farDays)
	if f.Type != plan.Date {
		far *= (24 * time.Hour).Microseconds()
	}
	if lower, upper, known := files.Range(f.ID); !known {
		return finiteTime(sql)
	} else if lower.Int < -far || upper.Int > far {
		return p.decline(farTimes)
	}
	return sql
}

// forTransport sends times as text. The client reads years of four digits only, and those slowly.
func forTransport(sql string, t plan.Type) string {
	if t.IsTime() {
		return "CAST(" + sql + " AS VARCHAR)"
	}
	return sql
}

// parseTime reads such a text, which is in UTC.
func parseTime(text string) (time.Time, error) {
	digits, _, _ := strings.Cut(text[min(1, len(text)):], "-")
	end := min(1+len(digits), len(text))
	year, err := strconv.Atoi(text[:end])
	if err != nil {
		return time.Time{}, err
	}
	// The stand-in is a leap year.
	rest := "2000" + strings.TrimSuffix(text[end:], " UTC")
	t, err := time.Parse(time.DateTime[:min(len(rest), len(time.DateTime))], rest)
	return t.AddDate(year-2000, 0, 0), err
}
