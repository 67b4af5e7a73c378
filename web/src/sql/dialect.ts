import { SQLDialect } from "@codemirror/lang-sql";

/** Words that a bare name may not be. */
const reserved = `all analyse analyze and anti any array as asc asof asymmetric at authorization between binary both by case cast
  check collate collation column concurrently constraint create cross default deferrable desc describe distinct do else end
  except false fetch for foreign freeze from full glob group having ilike in initially inner intersect into is isnull join
  lambda lateral leading left like limit natural not notnull null offset on only or order outer overlaps pivot pivot_longer
  pivot_wider placing positional primary qualify references returning right select semi show similar some summarize
  symmetric table tablesample then to trailing true union unique unpack unpivot using variadic verbose when where window with`;

const otherKeywords = `alter cube delete disable drop enable exclude exists explain filter grouping if insert materialized nulls over
  partition partitioned recommend recursive reflection reflections refresh replace rollup schema set sets values view`;

const types = `bigint blob boolean date decimal double float hugeint int integer interval json smallint timestamp timestamptz
  tinyint uuid varchar`;

const functions = `abs approx_count_distinct approx_quantile arg_max arg_min avg bool_and bool_or ceil coalesce concat contains count
  count_if current_date date_diff date_part date_trunc dense_rank epoch floor generate_series greatest json_extract
  json_extract_string lag lead least length lower max median min now nullif quantile_cont rank regexp_extract regexp_matches
  round row_number split_part starts_with stddev strftime string_agg substring sum time_bucket trim try_cast unnest upper`;

const words = (text: string) => text.split(/\s+/);

export const keywords = [...words(reserved), ...words(otherKeywords)];
export const functionNames = words(functions);

export const duckdb = SQLDialect.define({
  keywords: keywords.join(" "),
  types: words(types).join(" "),
  doubleDollarQuotedStrings: true,
  operatorChars: "*+-%<>!=&|~^/@:",
  specialVar: "",
});

const reservedWords = new Set(words(reserved));

/** A name as SQL needs it, in quotes only if it must be. */
export function quoteName(name: string): string {
  const bare = /^[a-z_]\w*$/i.test(name) && !reservedWords.has(name.toLowerCase());
  return bare ? name : `"${name.replaceAll('"', '""')}"`;
}

export const quoteText = (text: string) => `'${text.replaceAll("'", "''")}'`;
