import { familyOf } from "../sql/types";

interface RawJSON {
  rawJSON: string;
}

// TypeScript does not describe JSON's access to source text yet.
declare global {
  interface JSON {
    parse(text: string, reviver: (key: string, value: unknown, context: { source: string }) => unknown): unknown;
    rawJSON(text: string): RawJSON;
  }
}

/** A value as the server wrote it, so that no digit is lost. */
export type Cell = string | null;

/** Reads the rows of a query's reply. A JavaScript number would round large integers, in lists and structs too. */
export function parseRows(reply: string): Cell[][] {
  const exact = (_key: string, value: unknown, { source }: { source: string }) =>
    typeof value === "number" ? JSON.rawJSON(source) : value;
  const { rows } = JSON.parse(reply, exact) as { rows: unknown[][] };
  return rows.map((row) =>
    row.map((value) => (value === null || typeof value === "string" ? value : JSON.stringify(value))),
  );
}

export function displayCell(cell: Cell, type: string): string {
  if (cell === null) return "NULL";
  return familyOf(type) === "time" ? cell.replace("T", " ") : cell;
}

function compareNumbers(a: string, b: string): number {
  // As in DuckDB, NaN is the largest.
  if (a === "NaN" || b === "NaN") return Number(a === "NaN") - Number(b === "NaN");
  const difference = Number(a) - Number(b);
  if (difference || a === b) return difference || 0;
  // They differ past a double's precision. A column's decimals all have one scale.
  const exact = /^-?\d+(\.\d+)?$/;
  return exact.test(a) && exact.test(b) ? Number(BigInt(a.replace(".", "")) - BigInt(b.replace(".", ""))) : 0;
}

/** Sorts by one column, with nulls last either way. */
export function sortRows(rows: Cell[][], column: number, type: string, sign: number): Cell[][] {
  const family = familyOf(type);
  const key = (cell: string) => (family === "time" ? cell.replace(/Z$/, "") : cell);
  const compare =
    family === "number" ? compareNumbers : (a: string, b: string) => Number(key(a) > key(b)) - Number(key(a) < key(b));
  return rows.toSorted((left, right) => {
    const [a = null, b = null] = [left[column], right[column]];
    return a === null || b === null ? Number(a === null) - Number(b === null) : sign * compare(a, b);
  });
}

/** Whether two results hold the same rows in any order. Floating-point sums may differ in their last digits. */
export function sameRows(a: Cell[][], b: Cell[][], types: string[]): boolean {
  if (a.length !== b.length) return false;
  const isFloat = types.map((type) => type === "DOUBLE" || type === "FLOAT");
  const ordered = (rows: Cell[][]) => {
    // Each sort is stable, so the exact columns, which go last, decide first.
    const columns = [...types.keys()].toSorted((i, j) => Number(isFloat[j]) - Number(isFloat[i]));
    return columns.reduce((sorted, i) => sortRows(sorted, i, types[i] ?? "", 1), rows);
  };
  const close = (x: Cell, y: Cell | undefined) =>
    x !== null &&
    y != null &&
    Math.abs(Number(x) - Number(y)) <= 1e-9 * Math.min(Math.abs(Number(x)), Math.abs(Number(y)));
  const others = ordered(b);
  return ordered(a).every((row, r) =>
    row.every((cell, c) => cell === others[r]?.[c] || (isFloat[c] && close(cell, others[r]?.[c]))),
  );
}
