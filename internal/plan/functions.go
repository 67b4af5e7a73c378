package plan

import (
	"context"
	"fmt"
	"strings"

	"github.com/iceblink/iceblink/internal/plan/syntax"
)

type functionClass uint8

const (
	aggregateFunction functionClass = 1 << iota
	// clockFunction reads the time at which the statement began.
	clockFunction
	// volatileFunction may give another value for the same arguments.
	volatileFunction
	// reshapingFunction makes rows, or sees how its argument was written.
	reshapingFunction
	// forbiddenFunction reads or changes the engine's own state.
	forbiddenFunction
)

// DuckDB's stability column puts date_trunc with now(), so these are by name.
var knownFunctions = map[functionClass]string{
	clockFunction: "now get_current_timestamp transaction_timestamp current_timestamp today current_date " +
		"current_localtimestamp current_localtime get_current_time",
	volatileFunction:  "age current_database current_schema current_schemas in_search_path txid_current version reservoir_quantile",
	reshapingFunction: "unnest unlist alias make_type get_type",
	forbiddenFunction: "current_setting getvariable getenv json_serialize_plan write_log setseed nextval currval setval " +
		"current_query stats to_aggregate_state",
}

// macros are functions that dashboards send and DuckDB lacks.
var macros = []string{"date_bin(stride, source, origin) AS time_bucket(CAST(stride AS INTERVAL), source, cast_to_type(origin, source))"}

func classifyFunctions(ctx context.Context, engine Engine) (map[string]functionClass, error) {
	for _, macro := range macros {
		if err := engine.Exec(ctx, "CREATE OR REPLACE MACRO "+macro); err != nil {
			return nil, fmt.Errorf("define a macro: %w", err)
		}
	}
	rows, err := engine.Strings(ctx, `SELECT DISTINCT function_name, function_type, stability, macro_definition FROM duckdb_functions()
		WHERE function_type IN ('aggregate', 'macro') OR function_type = 'scalar' AND stability = 'VOLATILE'`)
	if err != nil {
		return nil, fmt.Errorf("list the engine's functions: %w", err)
	}
	classes := map[string]functionClass{}
	for class, names := range knownFunctions {
		for name := range strings.FieldsSeq(names) {
			classes[name] |= class
		}
	}
	calls := map[string][]string{}
	for _, row := range rows {
		switch name := row[0].String; {
		case row[1].String == "aggregate":
			classes[name] |= aggregateFunction
		case row[1].String == "scalar" && name != "error":
			classes[name] |= volatileFunction
		case row[1].String == "macro":
			calls[name] = append(calls[name], macroCalls(row[3].String)...)
		}
	}
	// A macro is whatever the functions that it calls are.
	classes["from"] = forbiddenFunction
	for changed := true; changed; {
		changed = false
		for macro, callees := range calls {
			for _, callee := range callees {
				changed = changed || classes[callee]&^classes[macro] != 0
				classes[macro] |= classes[callee]
			}
		}
	}
	return classes, nil
}

// macroCalls lists the functions in a macro's body, and "from" if it reads a table.
func macroCalls(body string) []string {
	text, err := syntax.Lex(body)
	if err != nil {
		return []string{"from"}
	}
	var names []string
	for i, token := range text.Tokens {
		called := i+1 < len(text.Tokens) && text.Tokens[i+1].Is("(")
		if token.IsName() && called && !token.Is("from") || token.Is("current_timestamp") {
			names = append(names, syntax.FoldName(token.Value()))
		} else if token.Is("from") && !text.Tokens[max(i-1, 0)].Is("distinct") {
			names = append(names, "from")
		}
	}
	return names
}

// synonyms maps a function's other names to the one that plans use.
var synonyms = map[string]string{
	"datetrunc": "date_trunc", "datediff": "date_diff", "datepart": "date_part", "lcase": "lower", "ucase": "upper", "substr": "substring",
	"len": "length", "ceiling": "ceil", "power": "pow", "**": "pow", "^": "pow", "ifnull": OpCoalesce,
	"->>": "json_extract_string", "json_extract_path_text": "json_extract_string", "json_extract_path": "json_extract",
	"mean": "avg", "stddev": "stddev_samp", "variance": "var_samp", "quantile": "quantile_disc", "countif": "count_if",
	"argmax": "arg_max", "max_by": "arg_max", "argmin": "arg_min", "min_by": "arg_min", "arbitrary": "first",
	"array_agg": "list", "group_concat": "string_agg", "listagg": "string_agg", "rank_dense": "dense_rank",
}

// orderSensitive are the aggregates whose value depends on the order of their rows.
var orderSensitive = map[string]bool{
	"first": true, "last": true, "list": true, "string_agg": true, "json_group_array": true,
	"json_group_object": true, "json_group_structure": true, "variant_group_array": true, "variant_group_object": true,
}

// NeedsRowOrder reports whether the aggregate's value depends on the order in
// which a table happens to be read.
func (a *Aggregate) NeedsRowOrder() bool { return orderSensitive[a.Func] && len(a.OrderBy) == 0 }

// strictFunctions give NULL whenever an argument is NULL.
var strictFunctions = wordSet("= <> < <= > >= NOT + - * / // % CAST TRY_CAST MEMBER ~~ !~~ ~~* !~~* lower upper length abs floor ceil " +
	"round substring starts_with ends_with contains prefix suffix regexp_matches regexp_full_match date_trunc date_part " +
	"time_bucket year month day hour epoch strftime timezone json_extract_string json_extract")

func wordSet(words string) map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		set[word] = true
	}
	return set
}

// find returns the first function of a class that a statement or its views call.
func (d *Dialect) find(source *Source, class functionClass) string {
	for _, name := range source.Functions {
		if d.functions[name]&class != 0 {
			return name + "()"
		}
	}
	for _, ref := range source.Refs {
		if ref.View != nil {
			if name := d.find(ref.View, class); name != "" {
				return name
			}
		}
	}
	return ""
}

// Unrepeatable names something in a statement or its views that can give
// another answer on the same data, or returns "".
func (d *Dialect) Unrepeatable(source *Source) string {
	cause := d.find(source, clockFunction|volatileFunction)
	source.Walk(func(s *Source) {
		if s.Sampled {
			cause = "a sample"
		} else if s.ClockKeyword != "" && !s.hasField(s.ClockKeyword) {
			cause = s.ClockKeyword
		}
	})
	return cause
}
