import { classHighlighter, highlightCode } from "@lezer/highlight";
import { useMemo, type ReactNode } from "react";

import { CodeBlock } from "../components/CodeBlock";
import { duckdb } from "./dialect";
import { pretty } from "./pretty";
import classes from "./sql.module.css";

function Highlighted({ sql }: { sql: string }) {
  return useMemo(() => {
    const parts: ReactNode[] = [];
    const put = (text: string, className: string) =>
      parts.push(
        className ? (
          <span key={parts.length} className={className}>
            {text}
          </span>
        ) : (
          text
        ),
      );
    highlightCode(sql, duckdb.language.parser.parse(sql), classHighlighter, put, () => parts.push("\n"));
    return parts;
  }, [sql]);
}

/** Puts a clause that has one line beside its keyword, and mends the commands that the formatter does not know. */
const tighten = (sql: string) =>
  sql
    .replace(/^CREATE\nOR /, "CREATE OR ")
    .replace(/^( *)(SELECT|FROM|WHERE|WITH|GROUP BY|ORDER BY|HAVING|LIMIT)\n\1 {2}(\S.*)$(?!\n\1 {2})/gm, "$1$2 $3");

/** A statement, laid out for reading unless it is to be shown as written. Copying gives the original. */
export function SqlBlock({ sql, asWritten = false }: { sql: string; asWritten?: boolean }) {
  const shown = useMemo(() => (asWritten ? sql : tighten(pretty(sql))), [sql, asWritten]);
  return (
    <CodeBlock code={sql}>
      <Highlighted sql={shown} />
    </CodeBlock>
  );
}

/** The start of a statement, on one line. */
export function SqlLine({ sql }: { sql: string }) {
  return (
    <span className={classes.line}>
      <Highlighted sql={sql.trim().replace(/\s+/g, " ").slice(0, 240)} />
    </span>
  );
}
