import { duckdb as formatterDialect, formatDialect } from "sql-formatter";

import { duckdb } from "./dialect";

function tokens(sql: string): string {
  const texts: string[] = [];
  for (const cursor = duckdb.language.parser.parse(sql).cursor(); cursor.next();) {
    if (!cursor.node.firstChild && !cursor.name.endsWith("Comment")) texts.push(sql.slice(cursor.from, cursor.to));
  }
  return texts.join("\0");
}

/** Lays SQL out. What the formatter cannot read, or would split or join a token of, stays as it was written. */
export function pretty(sql: string): string {
  try {
    const laidOut = formatDialect(sql, {
      dialect: formatterDialect,
      expressionWidth: 70,
      paramTypes: { positional: true, numbered: ["$"] },
    });
    return tokens(laidOut) === tokens(sql) ? laidOut : sql;
  } catch {
    return sql;
  }
}
