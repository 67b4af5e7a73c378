import { duckdb, formatDialect } from "sql-formatter";

/** Lays SQL out. What the formatter cannot read stays as it was written. */
export function pretty(sql: string): string {
  try {
    return formatDialect(sql, { dialect: duckdb, expressionWidth: 70, paramTypes: { positional: true, numbered: ["$"] } });
  } catch {
    return sql;
  }
}
