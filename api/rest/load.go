package rest

import (
	"errors"
	"io"
	"iter"
	"mime/multipart"
	"net/http"
	"net/url"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/iceblink/iceblink/internal/load"
)

type loadReply struct {
	Rows    int64    `json:"rows"`
	Created bool     `json:"created"`
	Columns []column `json:"columns"`
	Notes   []string `json:"notes"`
}

func (a *API) loadOperations(r *routes) {
	op := r.stream(spec{admins, "POST /load", "load", "Create or append to a table from Parquet, CSV or JSON Lines files"}, a.load)
	op.Description = "The other query parameters are the flags of `iceblink load`, without their leading dashes."
	op.Parameters = []*huma.Param{{Name: "table", In: "query", Required: true, Schema: &huma.Schema{Type: huma.TypeString}}}
	op.RequestBody = &huma.RequestBody{Required: true, Content: map[string]*huma.MediaType{"multipart/form-data": {Schema: &huma.Schema{
		Type:       huma.TypeObject,
		Properties: map[string]*huma.Schema{"file": {Type: huma.TypeArray, Items: &huma.Schema{Type: huma.TypeString, Format: "binary"}}},
	}}}}
	op.Responses["200"].Content = jsonContent[loadReply](r)
}

func (a *API) load(w http.ResponseWriter, r *http.Request) error {
	table, opts, err := loadOptions(r.URL.RawQuery)
	if err != nil {
		return err
	}
	// The multipart reader takes a body that ends within a part's header for a
	// complete one. With no EOF to find, it can stop only at the closing boundary.
	r.Body = io.NopCloser(io.MultiReader(r.Body, strings.NewReader("\r\n"), cutShort{}))
	parts, err := r.MultipartReader()
	if err != nil {
		return invalid("send the files as multipart/form-data: %w", err)
	}
	report, err := a.Loader.Load(r.Context(), table, opts, files(parts))
	if err != nil {
		return err
	}
	reply := loadReply{Rows: report.Rows, Created: report.Created, Notes: report.Notes, Columns: columnsOf(report.Columns)}
	writeJSON(w, http.StatusOK, jsonType, reply)
	return nil
}

type cutShort struct{}

func (cutShort) Read([]byte) (int, error) { return 0, io.ErrUnexpectedEOF }

func files(parts *multipart.Reader) iter.Seq2[load.File, error] {
	return func(yield func(load.File, error) bool) {
		for {
			part, err := parts.NextPart()
			switch {
			case errors.Is(err, io.EOF):
			case err != nil:
				yield(load.File{}, invalid("read the upload: %w", err))
			case part.FileName() == "":
				yield(load.File{}, invalid("the part %q has no file name; options go in the URL", part.FormName()))
			case yield(load.File{Name: part.FileName(), Body: part}, nil):
				continue
			}
			return
		}
	}
}

func loadOptions(rawQuery string) (table string, opts load.Options, err error) {
	params, err := url.ParseQuery(rawQuery)
	if err != nil {
		return "", opts, invalid("read the URL's parameters: %w", err)
	}
	if table = params.Get("table"); table == "" {
		return "", opts, invalid("name the table, as in ?table=sales.orders")
	}
	params.Del("table")
	opts, err = load.ParseOptions(params)
	return table, opts, err
}
