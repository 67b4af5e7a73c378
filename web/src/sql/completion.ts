import type { Completion, CompletionContext, CompletionResult } from "@codemirror/autocomplete";
import { syntaxTree } from "@codemirror/language";

import { cache } from "../api/cache";
import { datasetQuery, datasetsQuery } from "../api/catalog";
import { functionNames, keywords, quoteName } from "./dialect";
import { statementsToRun } from "./script";
import { shortType } from "./types";

const words: Completion[] = [
  ...keywords.map((word) => ({ label: word.toUpperCase(), boost: -2 })),
  ...functionNames.map((label) => ({ label, detail: "function", boost: -1 })),
];

const recently = { staleTime: 60_000 };

/** Completes tables, the columns of those that the statement names, keywords and functions. */
export async function completeSql(context: CompletionContext): Promise<CompletionResult | null> {
  const typed = context.matchBefore(/[\p{L}\p{N}_.]*/u);
  const inText = /String|Comment|Number|QuotedIdentifier/.test(
    syntaxTree(context.state).resolveInner(context.pos, -1).name,
  );
  if (!typed || inText || (typed.text === "" && !context.explicit)) return null;

  // Without the catalog there are still keywords, and the page shows what is wrong.
  const datasets = await cache.query({ ...datasetsQuery(), ...recently }).catch(() => []);
  const tables = datasets.map((dataset) => ({ label: dataset.sql_name, detail: dataset.kind }));
  const qualifier = typed.text.slice(0, typed.text.lastIndexOf(".") + 1).toLowerCase();
  const namesTable = /\b(from|join|into|table|describe|summarize)\s+$/i.test(
    context.state.sliceDoc(Math.max(typed.from - 40, 0), typed.from),
  );
  if (namesTable || (qualifier && tables.some((table) => table.label.toLowerCase().startsWith(qualifier)))) {
    return { from: typed.from, options: tables, validFor: /^[\w.]*$/ };
  }

  const statement = statementsToRun(context.state.doc.toString(), context.pos, context.pos)[0]?.sql.toLowerCase() ?? "";
  const named = datasets.filter((dataset) => statement.includes(dataset.sql_name.toLowerCase()));
  const details = await Promise.all(
    named.map(({ sql_name }) => cache.query({ ...datasetQuery(sql_name), ...recently }).catch(() => null)),
  );
  const columns = details
    .flatMap((dataset) => dataset?.columns ?? [])
    .map(({ name, type }) => ({ label: name, apply: quoteName(name), detail: shortType(type).slice(0, 24), boost: 2 }));
  return {
    from: typed.from + qualifier.length,
    options: qualifier ? columns : [...columns, ...words],
    validFor: /^\w*$/,
  };
}
