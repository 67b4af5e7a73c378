package rest

import (
	"context"
	"io"
	"net/http"
	"reflect"
	"strings"
	"sync"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humachi"
	"github.com/go-chi/chi/v5"
	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"

	"github.com/iceblink/iceblink/internal/fault"
)

const prefix = "/api/v1"

// audience is who may call an operation.
type audience int

const (
	// admins is the zero value, so that a forgotten audience admits the fewest.
	admins audience = iota
	// readers is every valid token. What a handler returns must respect the token's namespaces.
	readers
	anyone
)

// spec says where an operation is, and who may call it.
type spec struct {
	audience audience
	// route is a method and a path under prefix, such as "GET /reflections/{name}".
	route       string
	id, summary string
}

// routes registers operations, both with the router and in the OpenAPI document.
type routes struct {
	api    *API
	router chi.Router
	config huma.Config
}

// configureHuma sets what huma keeps in globals.
var configureHuma = sync.OnceFunc(func() {
	huma.NewError, huma.DefaultArrayNullable = malformed, false
})

func (a *API) routes() *routes {
	configureHuma()
	r := &routes{api: a, router: chi.NewRouter(), config: huma.DefaultConfig("Iceblink", "1")}
	// huma's own documentation page loads scripts from other hosts.
	r.config.OpenAPIPath, r.config.DocsPath, r.config.SchemasPath, r.config.CreateHooks = "", "", "", nil
	r.config.RejectUnknownQueryParameters = true
	format := huma.Format{Marshal: encodeJSON, Unmarshal: huma.DefaultJSONFormat.Unmarshal}
	// curl -d calls any body a form.
	r.config.Formats = map[string]huma.Format{jsonType: format, "json": format, "application/x-www-form-urlencoded": format}
	r.config.Components.SecuritySchemes = map[string]*huma.SecurityScheme{"token": {Type: "http", Scheme: "bearer"}}
	for _, register := range []func(*routes){
		a.statusOperations, a.tokenOperations, a.catalogOperations, a.reflectionOperations, a.historyOperations, a.queryOperations,
		a.loadOperations, a.applyOperations, a.signInOperations, a.changeOperations, a.metricsOperations, a.advisorOperations,
	} {
		register(r)
	}
	r.stream(spec{anyone, "GET /openapi.json", "getOpenAPI", "Get this document"}, func(w http.ResponseWriter, _ *http.Request) error {
		writeJSON(w, http.StatusOK, jsonType, r.config.OpenAPI)
		return nil
	})
	return r
}

// encodeJSON is encoding/json, except that a nil slice or map is empty and not null.
func encodeJSON(w io.Writer, value any) error {
	return jsonv2.MarshalWrite(w, value, jsonv1.DefaultOptionsV1(),
		jsonv2.FormatNilSliceAsNull(false), jsonv2.FormatNilMapAsNull(false), jsontext.EscapeForHTML(false))
}

func (s spec) operation() huma.Operation {
	method, path, _ := strings.Cut(s.route, " ")
	tag, _, _ := strings.Cut(path[1:], "/")
	op := huma.Operation{
		OperationID: s.id, Method: method, Path: prefix + path, Summary: s.summary, Tags: []string{strings.TrimSuffix(tag, ".json")},
		MaxBodyBytes: maxQueryBytes, BodyReadTimeout: stallTimeout,
	}
	switch s.audience {
	case admins:
		op.Security = []map[string][]string{{"token": {"admin"}}}
	case readers:
		op.Security = []map[string][]string{{"token": {}}}
	case anyone:
		op.MaxBodyBytes = maxAnonymousBytes
	}
	return op
}

const maxAnonymousBytes = 4 << 10

// operation registers a handler whose reply is JSON. I is an input struct as
// huma has them, and the handler's errors carry fault codes.
func operation[I, O any](r *routes, s spec, handle func(context.Context, *I) (O, error)) {
	type output struct{ Body O }
	register(r, s, func(ctx context.Context, input *I) (*output, error) {
		body, err := handle(ctx, input)
		return &output{body}, err
	})
}

// action registers a handler whose reply is 204 No Content.
func action[I any](r *routes, s spec, handle func(context.Context, *I) error) {
	register(r, s, func(ctx context.Context, input *I) (*struct{}, error) { return nil, handle(ctx, input) })
}

func register[I, O any](r *routes, s spec, handle func(context.Context, *I) (*O, error)) {
	op := s.operation()
	group := humachi.New(r.router.With(r.api.admit(s.audience), jsonOnly), r.config)
	huma.Register(group, op, func(ctx context.Context, input *I) (output *O, err error) {
		defer func() {
			if err != nil {
				output, err = nil, r.api.problem(op.Path, err)
			}
		}()
		defer fault.Recover(r.api.Log, &err)
		return handle(ctx, input)
	})
}

func jsonOnly(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		r.Header.Set("Accept", jsonType)
		protect(w.Header())
		next.ServeHTTP(w, r)
	})
}

// stream registers a handler that reads and writes for itself. The caller
// describes its parameters, body and 200 response in the operation returned.
func (r *routes) stream(s spec, h handler) *huma.Operation {
	op := s.operation()
	op.Responses = map[string]*huma.Response{
		"200":     {Description: "OK"},
		"default": {Description: "Error", Content: map[string]*huma.MediaType{problemType: jsonContent[problem](r)[jsonType]}},
	}
	r.config.AddOperation(&op)
	r.router.Method(op.Method, op.Path, r.api.admit(s.audience)(r.api.handle(h)))
	return &op
}

// jsonContent describes a JSON body of the type T.
func jsonContent[T any](r *routes) map[string]*huma.MediaType {
	return map[string]*huma.MediaType{jsonType: {Schema: r.config.Components.Schemas.Schema(reflect.TypeFor[T](), true, "")}}
}
