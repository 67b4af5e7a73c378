import { duckdb } from "./dialect";

/** One statement of a script. */
export interface Statement {
  sql: string;
  /** Where it starts in the script. */
  from: number;
  /** Where the part of the script that belongs to it ends, past its semicolon. */
  to: number;
  /** Its outermost tokens in lower case, without comments. */
  words: string[];
}

/** Splits at the semicolons outside strings and comments. A comment stays with what follows, since it may be a hint. */
export function splitScript(script: string, offset = 0): Statement[] {
  const statements: Statement[] = [];
  let start = 0;
  for (const node of duckdb.language.parser.parse(script).topNode.getChildren("Statement")) {
    const words: string[] = [];
    for (let token = node.firstChild; token; token = token.nextSibling) {
      if (!/Comment|;/.test(token.name)) words.push(script.slice(token.from, token.to).toLowerCase());
    }
    const text = script.slice(start, node.getChild(";")?.from ?? script.length);
    if (words.length > 0) {
      statements.push({ sql: text.trim(), from: offset + start + text.search(/\S/), to: offset + node.to, words });
    }
    start = node.to;
  }
  return statements;
}

/** What Run runs: the selected statements, or else the one at the cursor. */
export function statementsToRun(script: string, from: number, to: number): Statement[] {
  if (from !== to) return splitScript(script.slice(from, to), from);
  const all = splitScript(script);
  const statement = all.findLast((s) => s.from <= from) ?? all[0];
  // Between two statements with nothing to part them, the cursor has just finished the first.
  const finished = all.find((s) => s.to === from);
  return [finished ?? statement].filter((s) => s !== undefined);
}

/** Whether running it again is harmless. */
export function isQuery({ words }: Statement): boolean {
  return /^(\(|(select|with|from|values|table|pivot|unpivot|describe|summarize|show|explain)$)/.test(words[0] ?? "");
}

export function isDestructive({ words }: Statement): boolean {
  const [verb, second] = words;
  return (
    verb === "drop" ||
    verb === "delete" ||
    (verb === "create" && second === "or") ||
    (verb === "alter" && words.includes("drop"))
  );
}
