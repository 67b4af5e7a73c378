package flight

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/flight"
	"github.com/apache/arrow-go/v18/arrow/flight/flightsql"
	"github.com/apache/arrow-go/v18/arrow/flight/flightsql/schema_ref"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/iceblink/iceblink/catalog"
	"github.com/iceblink/iceblink/internal/fault"
	"github.com/iceblink/iceblink/internal/query"
)

// The types of table, as JDBC and ODBC name them.
const (
	tableType = "TABLE"
	viewType  = "VIEW"
)

// listingBatchRows keeps a batch of tables with their schemas to a size that clients accept.
const listingBatchRows = 100

type chunks = <-chan flight.StreamChunk

// listingInfo makes the request its own ticket, so that nothing is read or kept until DoGet.
func listingInfo(descriptor *flight.FlightDescriptor, schema *arrow.Schema) (*flight.FlightInfo, error) {
	encoded, err := encodeSchema(schema)
	return newInfo(descriptor, encoded.message, descriptor.GetCmd()), err
}

// listing returns rows of strings, int32s, bools, byte slices, string slices and nils.
func listing(schema *arrow.Schema, rows [][]any) (*arrow.Schema, chunks, error) {
	builder := array.NewRecordBuilder(memory.DefaultAllocator, schema)
	defer builder.Release()
	out := make(chan flight.StreamChunk, len(rows)/listingBatchRows+1)
	defer close(out)
	for batch := range slices.Chunk(rows, listingBatchRows) {
		for _, row := range batch {
			for i, value := range row {
				appendValue(builder.Field(i), value)
			}
		}
		out <- flight.StreamChunk{Data: builder.NewRecordBatch()}
	}
	return schema, out, nil
}

func appendValue(builder array.Builder, value any) {
	switch v := value.(type) {
	case string:
		builder.(*array.StringBuilder).Append(v)
	case int32:
		builder.(*array.Int32Builder).Append(v)
	case bool:
		builder.(*array.BooleanBuilder).Append(v)
	case []byte:
		builder.(*array.BinaryBuilder).Append(v)
	case []string:
		list := builder.(*array.ListBuilder)
		list.Append(true)
		list.ValueBuilder().(*array.StringBuilder).AppendValues(v, nil)
	default:
		builder.AppendNull()
	}
}

// likeFilter matches names as LIKE does, with \ as the escape. Like names in SQL,
// it takes no notice of case. No pattern matches every name.
func likeFilter(pattern *string) (func(string) bool, error) {
	if pattern == nil {
		return func(string) bool { return true }, nil
	}
	if len(*pattern) > maxPatternBytes {
		return nil, fault.Errorf(fault.LimitExceeded, "the pattern has %d bytes; the limit is %d", len(*pattern), maxPatternBytes)
	}
	translated := likeToken.ReplaceAllStringFunc(*pattern, func(token string) string {
		switch {
		case token == "%":
			return ".*"
		case token == "_":
			return "."
		case len(token) > 1 && token[0] == '\\':
			token = token[1:]
		}
		return regexp.QuoteMeta(token)
	})
	matcher, err := regexp.Compile("(?is)^" + translated + "$")
	if err != nil {
		return nil, invalid("the pattern %.80q: %w", *pattern, err)
	}
	return matcher.MatchString, nil
}

const maxPatternBytes = 4 << 10

var likeToken = regexp.MustCompile(`(?s)\\[%_\\]|.`)

// schemaName joins the levels of a namespace, since Flight SQL has only one.
func schemaName(name catalog.Name) string { return strings.Join(name.Namespace, ".") }

func schemaFilter(command flightsql.GetDBSchemas) (func(catalog.Name) bool, error) {
	matches, err := likeFilter(command.GetDBSchemaFilterPattern())
	return func(name catalog.Name) bool {
		wanted := command.GetCatalog()
		return (wanted == nil || strings.EqualFold(*wanted, name.Catalog)) && matches(schemaName(name))
	}, err
}

func compareNames(a, b catalog.Name) int {
	return cmp.Or(strings.Compare(a.Catalog, b.Catalog), strings.Compare(schemaName(a), schemaName(b)), strings.Compare(a.Table, b.Table))
}

func (s *sqlServer) GetFlightInfoCatalogs(_ context.Context, descriptor *flight.FlightDescriptor) (*flight.FlightInfo, error) {
	return listingInfo(descriptor, schema_ref.Catalogs)
}

func (s *sqlServer) DoGetCatalogs(ctx context.Context) (*arrow.Schema, chunks, error) {
	var rows [][]any
	for _, name := range slices.Sorted(slices.Values(s.Queries.Catalogs(ctx))) {
		rows = append(rows, []any{name})
	}
	return listing(schema_ref.Catalogs, rows)
}

func (s *sqlServer) GetFlightInfoSchemas(_ context.Context, _ flightsql.GetDBSchemas, descriptor *flight.FlightDescriptor) (*flight.FlightInfo, error) {
	return listingInfo(descriptor, schema_ref.DBSchemas)
}

func (s *sqlServer) DoGetDBSchemas(ctx context.Context, command flightsql.GetDBSchemas) (*arrow.Schema, chunks, error) {
	wanted, err := schemaFilter(command)
	if err != nil {
		return nil, nil, err
	}
	namespaces, err := s.Queries.Namespaces(ctx)
	if err != nil {
		return nil, nil, err
	}
	var rows [][]any
	for _, name := range slices.SortedFunc(slices.Values(namespaces), compareNames) {
		if wanted(name) {
			rows = append(rows, []any{name.Catalog, schemaName(name)})
		}
	}
	return listing(schema_ref.DBSchemas, rows)
}

func tablesSchema(command flightsql.GetTables) *arrow.Schema {
	if command.GetIncludeSchema() {
		return schema_ref.TablesWithIncludedSchema
	}
	return schema_ref.Tables
}

func (s *sqlServer) GetFlightInfoTables(_ context.Context, command flightsql.GetTables, descriptor *flight.FlightDescriptor) (*flight.FlightInfo, error) {
	return listingInfo(descriptor, tablesSchema(command))
}

func (s *sqlServer) DoGetTables(ctx context.Context, command flightsql.GetTables) (*arrow.Schema, chunks, error) {
	inSchema, err := schemaFilter(command)
	if err != nil {
		return nil, nil, err
	}
	named, err := likeFilter(command.GetTableNameFilterPattern())
	if err != nil {
		return nil, nil, err
	}
	datasets, err := s.Queries.Datasets(ctx)
	if err != nil {
		return nil, nil, err
	}
	var rows [][]any
	for _, dataset := range slices.SortedFunc(slices.Values(datasets), func(a, b query.Dataset) int { return compareNames(a.Name, b.Name) }) {
		kind := tableType
		if dataset.View != nil {
			kind = viewType
		}
		if !inSchema(dataset.Name) || !named(dataset.Name.Table) || !isAmong(kind, command.GetTableTypes()) {
			continue
		}
		row := []any{dataset.Name.Catalog, schemaName(dataset.Name), dataset.Name.Table, kind}
		if command.GetIncludeSchema() {
			schema, err := s.datasetSchema(ctx, dataset)
			if err != nil {
				return nil, nil, err
			}
			row = append(row, schema)
		}
		rows = append(rows, row)
	}
	return listing(tablesSchema(command), rows)
}

// isAmong also takes the name that information_schema has for a table.
func isAmong(kind string, wanted []string) bool {
	return len(wanted) == 0 || slices.ContainsFunc(wanted, func(w string) bool { return strings.TrimPrefix(strings.ToUpper(w), "BASE ") == kind })
}

func (s *Server) datasetSchema(ctx context.Context, dataset query.Dataset) ([]byte, error) {
	settings, err := callerOf(ctx).settings("", nil)
	if err != nil {
		return nil, err
	}
	fields, schema, err := s.Queries.DatasetSchema(ctx, dataset)
	if err != nil {
		return nil, err
	}
	encoded, err := encodeSchema(newAdapter(fields, schema, settings.style, nil).schema)
	return encoded.message, err
}

func (s *sqlServer) GetFlightInfoTableTypes(_ context.Context, descriptor *flight.FlightDescriptor) (*flight.FlightInfo, error) {
	return listingInfo(descriptor, schema_ref.TableTypes)
}

func (s *sqlServer) DoGetTableTypes(context.Context) (*arrow.Schema, chunks, error) {
	return listing(schema_ref.TableTypes, [][]any{{tableType}, {viewType}})
}

// The listings of keys are empty. Iceberg enforces no key, not even identifier
// fields, and a tool that trusted one would drop joins and give wrong answers.

func (s *sqlServer) GetFlightInfoPrimaryKeys(_ context.Context, _ flightsql.TableRef, descriptor *flight.FlightDescriptor) (*flight.FlightInfo, error) {
	return listingInfo(descriptor, schema_ref.PrimaryKeys)
}

func (s *sqlServer) DoGetPrimaryKeys(context.Context, flightsql.TableRef) (*arrow.Schema, chunks, error) {
	return listing(schema_ref.PrimaryKeys, nil)
}

func (s *sqlServer) GetFlightInfoImportedKeys(_ context.Context, _ flightsql.TableRef, descriptor *flight.FlightDescriptor) (*flight.FlightInfo, error) {
	return listingInfo(descriptor, schema_ref.ImportedKeys)
}

func (s *sqlServer) DoGetImportedKeys(context.Context, flightsql.TableRef) (*arrow.Schema, chunks, error) {
	return listing(schema_ref.ImportedKeys, nil)
}

func (s *sqlServer) GetFlightInfoExportedKeys(_ context.Context, _ flightsql.TableRef, descriptor *flight.FlightDescriptor) (*flight.FlightInfo, error) {
	return listingInfo(descriptor, schema_ref.ExportedKeys)
}

func (s *sqlServer) DoGetExportedKeys(context.Context, flightsql.TableRef) (*arrow.Schema, chunks, error) {
	return listing(schema_ref.ExportedKeys, nil)
}

func (s *sqlServer) GetFlightInfoCrossReference(_ context.Context, _ flightsql.CrossTableRef, descriptor *flight.FlightDescriptor) (*flight.FlightInfo, error) {
	return listingInfo(descriptor, schema_ref.CrossReference)
}

func (s *sqlServer) DoGetCrossReference(context.Context, flightsql.CrossTableRef) (*arrow.Schema, chunks, error) {
	return listing(schema_ref.CrossReference, nil)
}
