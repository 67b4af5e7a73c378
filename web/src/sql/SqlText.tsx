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

/** A statement, laid out for reading unless it is to be shown as written. Copying gives the original. */
export function SqlBlock({ sql, asWritten = false }: { sql: string; asWritten?: boolean }) {
  const shown = useMemo(() => (asWritten ? sql : pretty(sql)), [sql, asWritten]);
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
