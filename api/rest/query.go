package rest

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/danielgtaylor/huma/v2"

	"github.com/iceblink/iceblink/internal/fault"
	"github.com/iceblink/iceblink/internal/plan"
	"github.com/iceblink/iceblink/internal/query"
	"github.com/iceblink/iceblink/internal/store"
	"github.com/iceblink/iceblink/internal/units"
)

// maxQueryBytes leaves room for the longest statement with its JSON escapes.
const maxQueryBytes = 16 << 20

type queryRequest struct {
	SQL          string `json:"sql" doc:"One statement: a query or a command."`
	Params       []any  `json:"params,omitempty" doc:"Values for ? or $1: null, booleans, numbers and strings."`
	Reflections  *bool  `json:"reflections,omitempty" doc:"false reads only base tables."`
	Cache        *bool  `json:"cache,omitempty" doc:"false bypasses the result cache."`
	MaxStaleness string `json:"max_staleness,omitempty" example:"30s" doc:"Accepts an answer this old. The default is the token's."`
	Timeout      string `json:"timeout,omitempty" example:"10s" doc:"Shortens the server's time limit."`
	MaxRows      int64  `json:"max_rows,omitempty" minimum:"0" doc:"Ends a JSON reply after this many rows."`
	TimeZone     string `json:"time_zone,omitempty" example:"Europe/Berlin" doc:"The default is UTC."`
}

// queryReply documents what jsonRows writes.
type queryReply struct {
	ID           string       `json:"id"`
	Columns      []column     `json:"columns"`
	Rows         [][]any      `json:"rows"`
	Acceleration acceleration `json:"acceleration"`
	Truncated    bool         `json:"truncated,omitempty" doc:"There are more rows than were asked for."`
	Notice       string       `json:"notice,omitempty" doc:"A remark that goes with a command's rows."`
	ElapsedMS    float64      `json:"elapsed_ms"`
}

type column struct {
	Name string `json:"name"`
	Type string `json:"type"`
}

func columnsOf(fields []plan.Field) []column {
	return mapped(fields, func(f plan.Field) column { return column{f.Name, string(f.Type)} })
}

type acceleration struct {
	Reflections []string `json:"reflections" doc:"Those that answered; empty if only base tables were read."`
	Cached      bool     `json:"cached" doc:"The result cache answered."`
	StalenessMS float64  `json:"staleness_ms,omitempty" doc:"How old the answer may be; absent if it is current."`
}

func (a *API) queryOperations(r *routes) {
	op := r.stream(spec{readers, "POST /query", "query", "Run a statement"}, a.query)
	op.RequestBody = &huma.RequestBody{Required: true, Content: jsonContent[queryRequest](r)}
	describeRows(r, op)

	op = r.stream(spec{readers, "POST /explain", "explain", "Say how a query would run, without running it"}, a.explain)
	op.RequestBody = &huma.RequestBody{Required: true, Content: jsonContent[queryRequest](r)}
	op.Responses["200"].Content = jsonContent[explanation](r)
}

type explanation struct {
	Columns     []column `json:"columns"`
	Reflections []string `json:"reflections" doc:"Those that would answer."`
	store.Profile
}

func (a *API) explain(w http.ResponseWriter, r *http.Request) error {
	request, err := readQuery(w, r)
	if err != nil {
		return err
	}
	e, err := a.Queries.Explain(r.Context(), request)
	if err == nil {
		writeJSON(w, http.StatusOK, jsonType, explanation{columnsOf(e.Fields), e.Reflections, *e.Profile})
	}
	return err
}

// query is the hot path, so it reads and writes JSON without huma's reflection.
func (a *API) query(w http.ResponseWriter, r *http.Request) error {
	start := time.Now()
	request, err := readQuery(w, r)
	if err != nil {
		return err
	}
	contentType, err := negotiate(r)
	if err != nil {
		return err
	} else if request.MaxRows > 0 && contentType != jsonType {
		return invalid(`only a JSON reply can say that "max_rows" cut it short; write LIMIT instead`)
	}
	response, err := a.Queries.Run(r.Context(), request)
	if err != nil {
		return err
	}
	defer response.Result.Close()
	return a.writeReply(w, r, contentType, response, start)
}

func readQuery(w http.ResponseWriter, r *http.Request) (query.Request, error) {
	var body queryRequest
	if err := readJSON(w, r, &body); err != nil {
		return query.Request{}, err
	}
	request := query.Request{
		SQL: body.SQL, Params: body.Params, NoReflections: isFalse(body.Reflections), NoCache: isFalse(body.Cache),
		MaxRows: body.MaxRows, TimeZone: body.TimeZone, Protocol: "rest",
	}
	if strings.TrimSpace(body.SQL) == "" {
		return request, invalid(`the request has no "sql"`)
	} else if body.MaxRows < 0 {
		return request, invalid(`"max_rows" cannot be negative`)
	}
	for i, param := range body.Params {
		switch param.(type) {
		case []any, map[string]any:
			return request, invalid("parameter %d must be null, a boolean, a number or a string", i+1)
		}
	}
	staleness, err := duration("max_staleness", body.MaxStaleness)
	if err != nil {
		return request, err
	} else if body.MaxStaleness != "" {
		request.MaxStaleness = &staleness
	}
	request.Timeout, err = duration("timeout", body.Timeout)
	return request, err
}

func isFalse(flag *bool) bool { return flag != nil && !*flag }

// duration reads a field such as "30s" or "7d". An empty one is zero.
func duration(field, text string) (time.Duration, error) {
	if text == "" {
		return 0, nil
	}
	d, err := units.ParseDuration(text)
	if err != nil {
		return 0, invalid(`%q must be a duration such as "30s", not %q`, field, text)
	}
	return d, nil
}

// readJSON is strict, since a misspelt or altered field would change the answer
// without a word.
func readJSON(w http.ResponseWriter, r *http.Request, into any) error {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxQueryBytes))
	if errors.As(err, new(*http.MaxBytesError)) {
		return fault.Errorf(fault.LimitExceeded, "the request is larger than %d bytes", maxQueryBytes)
	}
	if err != nil {
		return invalid("read the request: %w", err)
	}
	if !utf8.Valid(body) {
		return invalid("the request is not UTF-8")
	}
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.UseNumber()
	decoder.DisallowUnknownFields()
	err = decoder.Decode(into)
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && mismatch.Field != "" {
		return invalid("%q cannot be a JSON %s", mismatch.Field, mismatch.Value)
	}
	if err != nil {
		return invalid(`the request must be a JSON object such as {"sql": "SELECT 1"}: %w`, err)
	}
	if len(bytes.TrimSpace(body[decoder.InputOffset():])) > 0 {
		return invalid("the request has more after its JSON object")
	}
	return nil
}
