package flight

import (
	"context"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/flight"
	"github.com/apache/arrow-go/v18/arrow/flight/flightsql"
	"github.com/apache/arrow-go/v18/arrow/flight/flightsql/schema_ref"
	pb "github.com/apache/arrow-go/v18/arrow/flight/gen/flight"

	"github.com/iceblink/iceblink/internal/plan/syntax"
	"github.com/iceblink/iceblink/internal/version"
)

// mask has the bit of each enum value.
func mask[T ~int32](values ...T) (bits int32) {
	for _, value := range values {
		bits |= 1 << value
	}
	return bits
}

// sqlInfo describes the server and its dialect. Drivers cast these values without
// a check: limits and plain enum values must be int64, and bit masks int32.
// Zero stands for no limit.
var sqlInfo = map[flightsql.SqlInfo]any{
	flightsql.SqlInfoFlightSqlServerName:                        "Iceblink",
	flightsql.SqlInfoFlightSqlServerVersion:                     version.Number(),
	flightsql.SqlInfoFlightSqlServerArrowVersion:                arrow.PkgVersion,
	flightsql.SqlInfoFlightSqlServerReadOnly:                    false,
	flightsql.SqlInfoFlightSqlServerSql:                         true,
	flightsql.SqlInfoFlightSqlServerSubstrait:                   false,
	flightsql.SqlInfoFlightSqlServerTransaction:                 int32(flightsql.SqlTransactionNone),
	flightsql.SqlInfoFlightSqlServerCancel:                      true,
	flightsql.SqlInfoFlightSqlServerBulkIngestion:               false,
	flightsql.SqlInfoFlightSqlServerIngestTransactionsSupported: false,

	flightsql.SqlInfoDDLCatalog:              false,
	flightsql.SqlInfoDDLSchema:               true,
	flightsql.SqlInfoDDLTable:                true,
	flightsql.SqlInfoIdentifierCase:          int64(flightsql.SqlCaseSensitivityCaseInsensitive),
	flightsql.SqlInfoQuotedIdentifierCase:    int64(flightsql.SqlCaseSensitivityCaseInsensitive),
	flightsql.SqlInfoIdentifierQuoteChar:     `"`,
	flightsql.SqlInfoAllTablesAreASelectable: true,
	flightsql.SqlInfoNullOrdering:            int64(flightsql.SqlNullOrderingSortAtEnd),
	flightsql.SqlInfoSearchStringEscape:      `\`,
	flightsql.SqlInfoExtraNameChars:          "",
	flightsql.SqlInfoSchemaTerm:              "schema",
	flightsql.SqlInfoProcedureTerm:           "",
	flightsql.SqlInfoCatalogTerm:             "catalog",
	flightsql.SqlInfoCatalogAtStart:          true,

	flightsql.SqlInfoKeywords: strings.Fields("ANTI ASOF ILIKE LAMBDA LIMIT OFFSET PIVOT POSITIONAL QUALIFY REFLECTION REFLECTIONS SEMI SUMMARIZE UNPIVOT"),
	flightsql.SqlInfoNumericFunctions: strings.Fields(
		"ABS ACOS ASIN ATAN ATAN2 CEILING COS COT DEGREES EXP FLOOR LN LOG10 MOD PI POWER RADIANS ROUND SIGN SIN SQRT TAN"),
	flightsql.SqlInfoStringFunctions: strings.Fields(
		"ASCII BIT_LENGTH CHAR_LENGTH CONCAT LCASE LEFT LENGTH LOWER LTRIM REPEAT REPLACE RIGHT RTRIM SUBSTRING TRIM UCASE UPPER"),
	flightsql.SqlInfoSystemFunctions: strings.Fields("COALESCE IFNULL NULLIF"),
	flightsql.SqlInfoDateTimeFunctions: strings.Fields(
		"CURRENT_DATE CURRENT_TIMESTAMP DATE_DIFF DATE_PART DATE_TRUNC DAYNAME DAYOFMONTH DAYOFYEAR EXTRACT HOUR MINUTE MONTH MONTHNAME NOW QUARTER SECOND WEEK YEAR"),

	flightsql.SqlInfoSupportsColumnAliasing:                 true,
	flightsql.SqlInfoNullPlusNullIsNull:                     true,
	flightsql.SqlInfoSupportsConvert:                        map[int32][]int32{},
	flightsql.SqlInfoSupportsTableCorrelationNames:          true,
	flightsql.SqlInfoSupportsDifferentTableCorrelationNames: false,
	flightsql.SqlInfoSupportsExpressionsInOrderBy:           true,
	flightsql.SqlInfoSupportsOrderByUnrelated:               true,
	flightsql.SqlInfoSupportsLikeEscapeClause:               true,
	flightsql.SqlInfoSupportsNonNullableColumns:             false,
	flightsql.SqlInfoSupportsIntegrityEnhancementFacility:   false,
	flightsql.SqlInfoCorrelatedSubqueriesSupported:          true,
	flightsql.SqlInfoSupportedGrammar:                       mask(pb.SupportedSqlGrammar_SQL_MINIMUM_GRAMMAR),
	flightsql.SqlInfoANSI92SupportedLevel:                   mask(pb.SupportedAnsi92SqlGrammarLevel_ANSI92_ENTRY_SQL),
	flightsql.SqlInfoSupportedUnions:                        mask(pb.SqlSupportedUnions_SQL_UNION, pb.SqlSupportedUnions_SQL_UNION_ALL),
	flightsql.SqlInfoSupportedGroupBy: mask(
		pb.SqlSupportedGroupBy_SQL_GROUP_BY_UNRELATED, pb.SqlSupportedGroupBy_SQL_GROUP_BY_BEYOND_SELECT),
	flightsql.SqlInfoOuterJoinsSupportLevel: mask(
		pb.SqlOuterJoinsSupportLevel_SQL_LIMITED_OUTER_JOINS, pb.SqlOuterJoinsSupportLevel_SQL_FULL_OUTER_JOINS),
	flightsql.SqlInfoSupportedSubqueries: mask(
		pb.SqlSupportedSubqueries_SQL_SUBQUERIES_IN_COMPARISONS, pb.SqlSupportedSubqueries_SQL_SUBQUERIES_IN_EXISTS,
		pb.SqlSupportedSubqueries_SQL_SUBQUERIES_IN_INS, pb.SqlSupportedSubqueries_SQL_SUBQUERIES_IN_QUANTIFIEDS),
	flightsql.SqlInfoSupportedResultSetTypes: mask(pb.SqlSupportedResultSetType_SQL_RESULT_SET_TYPE_FORWARD_ONLY),
	flightsql.SqlInfoSupportedConcurrenciesForResultSetForwardOnly: mask(
		pb.SqlSupportedResultSetConcurrency_SQL_RESULT_SET_CONCURRENCY_READ_ONLY),

	flightsql.SqlInfoSchemasSupportedActions:                 int32(0),
	flightsql.SqlInfoCatalogsSupportedActions:                int32(0),
	flightsql.SqlInfoSupportedPositionedCommands:             int32(0),
	flightsql.SqlInfoSelectForUpdateSupported:                false,
	flightsql.SqlInfoStoredProceduresSupported:               false,
	flightsql.SqlInfoStoredFunctionsUsingCallSyntaxSupported: false,
	flightsql.SqlInfoBatchUpdatesSupported:                   true,
	flightsql.SqlInfoNamedParametersSupported:                false,
	flightsql.SqlInfoLocatorsUpdateCopy:                      false,

	flightsql.SqlInfoTransactionsSupported:                 false,
	flightsql.SqlInfoSavePointsSupported:                   false,
	flightsql.SqlInfoDefaultTransactionIsolation:           int64(pb.SqlTransactionIsolationLevel_SQL_TRANSACTION_NONE),
	flightsql.SqlInfoSupportedTransactionsIsolationlevels:  mask(pb.SqlTransactionIsolationLevel_SQL_TRANSACTION_NONE),
	flightsql.SqlInfoDataDefinitionCausesTransactionCommit: false,
	flightsql.SqlInfoDataDefinitionsInTransactionsIgnored:  false,

	flightsql.SqlInfoMaxStatementLen:         int64(syntax.MaxBytes),
	flightsql.SqlInfoMaxRowSizeIncludesBlobs: false,
	flightsql.SqlInfoMaxBinaryLiteralLen:     int64(0),
	flightsql.SqlInfoMaxCharLiteralLen:       int64(0),
	flightsql.SqlInfoMaxColumnNameLen:        int64(0),
	flightsql.SqlInfoMaxColumnsInGroupBy:     int64(0),
	flightsql.SqlInfoMaxColumnsInIndex:       int64(0),
	flightsql.SqlInfoMaxColumnsInOrderBy:     int64(0),
	flightsql.SqlInfoMaxColumnsInSelect:      int64(0),
	flightsql.SqlInfoMaxColumnsInTable:       int64(0),
	flightsql.SqlInfoMaxConnections:          int64(0),
	flightsql.SqlInfoMaxCursorNameLen:        int64(0),
	flightsql.SqlInfoMaxIndexLen:             int64(0),
	flightsql.SqlInfoDBSchemaNameLen:         int64(0),
	flightsql.SqlInfoMaxProcedureNameLen:     int64(0),
	flightsql.SqlInfoMaxCatalogNameLen:       int64(0),
	flightsql.SqlInfoMaxRowSize:              int64(0),
	flightsql.SqlInfoMaxStatements:           int64(0),
	flightsql.SqlInfoMaxTableNameLen:         int64(0),
	flightsql.SqlInfoMaxTablesInSelect:       int64(0),
	flightsql.SqlInfoMaxUsernameLen:          int64(0),
}

type infoIDs []uint32

func (ids infoIDs) GetInfo() []uint32 { return ids }

// DoGetSqlInfo leaves out what it does not know, as the protocol asks, where the
// library would fail the call.
func (s *sqlServer) DoGetSqlInfo(ctx context.Context, command flightsql.GetSqlInfo) (*arrow.Schema, chunks, error) {
	var known infoIDs
	for id := range sqlInfo {
		if len(command.GetInfo()) == 0 {
			known = append(known, uint32(id))
		}
	}
	slices.Sort(known)
	for _, id := range command.GetInfo() {
		if _, ok := sqlInfo[flightsql.SqlInfo(id)]; ok {
			known = append(known, id)
		}
	}
	if known == nil {
		return listing(schema_ref.SqlInfo, nil)
	}
	return s.BaseServer.DoGetSqlInfo(ctx, known)
}

// xdbcType is a column type as JDBC and ODBC know it.
type xdbcType struct {
	name string
	code pb.XdbcDataType
	// size is in digits, characters or, for floating point, bits.
	size int32
	// prefix begins a literal, which a quote ends. Numbers have none.
	prefix string
}

const unbounded = 1<<31 - 1

// xdbcTypes are in the protocol's order: by code, then by name.
var xdbcTypes = []xdbcType{
	{"BOOLEAN", pb.XdbcDataType_XDBC_BIT, 1, ""},
	{"TINYINT", pb.XdbcDataType_XDBC_TINYINT, 3, ""},
	{"BIGINT", pb.XdbcDataType_XDBC_BIGINT, 19, ""},
	{"BLOB", pb.XdbcDataType_XDBC_VARBINARY, unbounded, "BLOB '"},
	{"DECIMAL", pb.XdbcDataType_XDBC_DECIMAL, maxDecimalDigits, ""},
	{"INTEGER", pb.XdbcDataType_XDBC_INTEGER, 10, ""},
	{"SMALLINT", pb.XdbcDataType_XDBC_SMALLINT, 5, ""},
	{"FLOAT", pb.XdbcDataType_XDBC_FLOAT, 24, ""},
	{"DOUBLE", pb.XdbcDataType_XDBC_DOUBLE, 53, ""},
	{"VARCHAR", pb.XdbcDataType_XDBC_VARCHAR, unbounded, "'"},
	{"DATE", pb.XdbcDataType_XDBC_DATE, 10, "DATE '"},
	{"TIME", pb.XdbcDataType_XDBC_TIME, 15, "TIME '"},
	{"TIMESTAMP", pb.XdbcDataType_XDBC_TIMESTAMP, 26, "TIMESTAMP '"},
	{"TIMESTAMP WITH TIME ZONE", pb.XdbcDataType_XDBC_TIMESTAMP, 32, "TIMESTAMPTZ '"},
}

// row has the columns of schema_ref.XdbcTypeInfo.
func (t xdbcType) row() []any {
	var prefix, suffix, params, unsigned, autoIncrement, minScale, maxScale, subcode, radix any
	searchable, generalCode := pb.Searchable_SEARCHABLE_BASIC, t.code
	if t.prefix != "" {
		prefix, suffix = t.prefix, "'"
	} else if t.code != pb.XdbcDataType_XDBC_BIT {
		unsigned, autoIncrement, radix = false, false, int32(10)
	}
	switch t.code {
	case pb.XdbcDataType_XDBC_DECIMAL:
		params, minScale, maxScale = []string{"precision", "scale"}, int32(0), t.size
	case pb.XdbcDataType_XDBC_FLOAT, pb.XdbcDataType_XDBC_DOUBLE:
		radix = int32(2)
	case pb.XdbcDataType_XDBC_VARCHAR:
		searchable = pb.Searchable_SEARCHABLE_FULL
	case pb.XdbcDataType_XDBC_DATE, pb.XdbcDataType_XDBC_TIME, pb.XdbcDataType_XDBC_TIMESTAMP:
		generalCode, subcode = pb.XdbcDataType_XDBC_DATETIME, int32(t.code-pb.XdbcDataType_XDBC_DATE)+int32(pb.XdbcDatetimeSubcode_XDBC_SUBCODE_DATE)
	default:
	}
	return []any{
		t.name, int32(t.code), t.size, prefix, suffix, params, int32(pb.Nullable_NULLABILITY_NULLABLE), t.code == pb.XdbcDataType_XDBC_VARCHAR,
		int32(searchable), unsigned, false, autoIncrement, t.name, minScale, maxScale, int32(generalCode), subcode, radix, nil,
	}
}

func (s *sqlServer) GetFlightInfoXdbcTypeInfo(_ context.Context, _ flightsql.GetXdbcTypeInfo, descriptor *flight.FlightDescriptor) (*flight.FlightInfo, error) {
	return listingInfo(descriptor, schema_ref.XdbcTypeInfo)
}

func (s *sqlServer) DoGetXdbcTypeInfo(_ context.Context, command flightsql.GetXdbcTypeInfo) (*arrow.Schema, chunks, error) {
	var rows [][]any
	for _, t := range xdbcTypes {
		if wanted := command.GetDataType(); wanted == nil || *wanted == int32(t.code) {
			rows = append(rows, t.row())
		}
	}
	return listing(schema_ref.XdbcTypeInfo, rows)
}
