package client

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"unicode"

	"github.com/iceblink/iceblink/internal/arrowjson"
	"github.com/iceblink/iceblink/internal/fault"
)

// Request is a statement and how to run it.
type Request struct {
	SQL           string
	Params        []any
	NoReflections bool
	NoCache       bool
	MaxStaleness  string
	TimeZone      string
}

// Column is a column of a result or a table.
type Column struct {
	Name string `json:"name"`
	Type string `json:"type"`
}

// Cell is a value, in the server's JSON.
type Cell struct{ json.RawMessage }

// IsNull reports whether the value is NULL.
func (c Cell) IsNull() bool { return string(c.RawMessage) == "null" }

// String returns a string's text, and the JSON of anything else.
func (c Cell) String() string { return arrowjson.Text(c.RawMessage) }

// Reply is the answer to a statement.
type Reply struct {
	ID           string
	Columns      []Column
	Rows         [][]Cell
	Acceleration struct {
		Reflections []string `json:"reflections"`
		Cached      bool     `json:"cached"`
		StalenessMS float64  `json:"staleness_ms"`
	}
	Notice    string
	ElapsedMS float64
}

// Text returns the named column of the first row, or "" if there is none.
func (r *Reply) Text(column string) string {
	i := slices.IndexFunc(r.Columns, func(c Column) bool { return c.Name == column })
	if i < 0 || len(r.Rows) == 0 || r.Rows[0][i].IsNull() {
		return ""
	}
	return r.Rows[0][i].String()
}

// Send starts a statement and returns its reply, for Decode.
func (c *Client) Send(ctx context.Context, request Request) (io.ReadCloser, error) {
	body, err := json.Marshal(struct {
		SQL          string `json:"sql"`
		Params       []any  `json:"params,omitempty"`
		Reflections  bool   `json:"reflections"`
		Cache        bool   `json:"cache"`
		MaxStaleness string `json:"max_staleness,omitempty"`
		TimeZone     string `json:"time_zone,omitempty"`
	}{request.SQL, request.Params, !request.NoReflections, !request.NoCache, request.MaxStaleness, request.TimeZone})
	if err != nil {
		return nil, fmt.Errorf("encode the request: %w", err)
	}
	return c.do(ctx, http.MethodPost, "/query", "application/json", bytes.NewReader(body))
}

// Query runs a statement and returns all its rows.
func (c *Client) Query(ctx context.Context, request Request) (*Reply, error) {
	body, err := c.Send(ctx, request)
	if err != nil {
		return nil, err
	}
	defer body.Close()
	return Decode(body, Collect)
}

// Run is Query with the default options.
func (c *Client) Run(ctx context.Context, sql string) (*Reply, error) {
	return c.Query(ctx, Request{SQL: sql})
}

// Names returns those values of a listing's first column that begin with prefix,
// in any case. It is for completion, which has nowhere to show an error.
func (c *Client) Names(ctx context.Context, listing, prefix string) (names []string) {
	reply, err := c.Run(ctx, listing)
	if err != nil {
		return nil
	}
	for _, row := range reply.Rows {
		if name := row[0].String(); strings.HasPrefix(strings.ToLower(name), strings.ToLower(prefix)) && !strings.ContainsFunc(name, unicode.IsControl) {
			names = append(names, name)
		}
	}
	return names
}

// Collect keeps a row in the reply.
func Collect(reply *Reply, row []Cell) error {
	reply.Rows = append(reply.Rows, row)
	return nil
}

// Decode reads a reply, handing each row to onRow as it arrives. By then the
// reply has its columns. A reply that ends early is an error.
func Decode(body io.Reader, onRow func(*Reply, []Cell) error) (*Reply, error) {
	d := &decoder{Decoder: json.NewDecoder(body)}
	reply := &Reply{}
	members := map[json.Token]any{"id": &reply.ID, "columns": &reply.Columns, "acceleration": &reply.Acceleration, "elapsed_ms": &reply.ElapsedMS, "notice": &reply.Notice}
	for d.token(); d.more(); {
		switch name := d.token(); {
		case name == "rows":
			for d.token(); d.more(); {
				var row []Cell
				if d.value(&row) {
					d.err = onRow(reply, row)
				}
			}
			d.token()
		case name == "error":
			var p problem
			if d.value(&p) {
				d.err = p.err()
			}
		case members[name] != nil:
			d.value(members[name])
		default:
			d.value(new(json.RawMessage))
		}
	}
	if d.token(); d.err != nil {
		return nil, d.err
	}
	// Reading to the end frees the connection for the next request.
	_, _ = io.Copy(io.Discard, body)
	return reply, nil
}

// decoder does nothing after its first error.
type decoder struct {
	*json.Decoder
	err error
}

func (d *decoder) more() bool { return d.err == nil && d.More() }

func (d *decoder) token() (token json.Token) {
	if d.err == nil {
		var err error
		token, err = d.Token()
		d.check(err)
	}
	return token
}

func (d *decoder) value(into any) bool {
	if d.err == nil {
		d.check(d.Decode(into))
	}
	return d.err == nil
}

func (d *decoder) check(err error) {
	if d.err = err; fault.Is(err, fault.Internal) {
		d.err = fault.Errorf(fault.Unavailable, "the reply is incomplete: %w", err)
	}
}
