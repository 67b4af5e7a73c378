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

	"github.com/iceblink/iceblink/internal/fault"
	"github.com/iceblink/iceblink/internal/query"
)

// maxQueryBytes leaves room for the longest statement with its JSON escapes.
const maxQueryBytes = 16 << 20

type queryRequest struct {
	SQL          string `json:"sql"`
	Params       []any  `json:"params"`
	Reflections  bool   `json:"reflections"`
	Cache        bool   `json:"cache"`
	MaxStaleness string `json:"max_staleness"`
}

func (a *API) query(w http.ResponseWriter, r *http.Request) error {
	start := time.Now()
	request, err := readQuery(w, r)
	if err != nil {
		return err
	}
	response, err := a.Queries.Run(r.Context(), request)
	if err != nil {
		return err
	}
	defer response.Result.Close()
	return writeReply(w, response, start)
}

func readQuery(w http.ResponseWriter, r *http.Request) (query.Request, error) {
	body := queryRequest{Reflections: true, Cache: true}
	if err := readJSON(w, r, &body); err != nil {
		return query.Request{}, err
	}
	request := query.Request{SQL: body.SQL, Params: body.Params, NoReflections: !body.Reflections, NoCache: !body.Cache}
	if strings.TrimSpace(body.SQL) == "" {
		return request, invalid(`the request has no "sql"`)
	}
	for i, param := range body.Params {
		switch param.(type) {
		case []any, map[string]any:
			return request, invalid("parameter %d must be null, a boolean, a number or a string", i+1)
		}
	}
	if body.MaxStaleness != "" {
		var err error
		if request.MaxStaleness, err = time.ParseDuration(body.MaxStaleness); err != nil || request.MaxStaleness < 0 {
			return request, invalid(`"max_staleness" must be a duration such as "30s", not %q`, body.MaxStaleness)
		}
	}
	return request, nil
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
