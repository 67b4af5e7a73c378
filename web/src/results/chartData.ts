import { familyOf, type Column } from "../sql/types";
import { displayCell, sortRows, type Cell } from "./values";

export const maxPoints = 1000;
export const maxSeries = 8;

/** Which columns a chart draws, by their positions. */
export interface Axes {
  x: number;
  y: number;
  split: number | null;
}

/** Time, or else a label, goes across; the last number goes up; a second label splits the series. */
export function guessAxes(columns: Column[]): Axes | undefined {
  const families = columns.map((column) => familyOf(column.type));
  const y = families.lastIndexOf("number");
  if (y < 0) return undefined;
  const labels = [...families.keys()].filter((i) => families[i] !== "number");
  const x = families.includes("time") ? families.indexOf("time") : (labels[0] ?? 0);
  return { x, y, split: labels.find((i) => i !== x) ?? null };
}

/** Pivots rows into a point for each x. Series get keys of our own, since the chart reads a key as a path. */
export function chartData(columns: Column[], rows: Cell[][], { x, y, split }: Axes) {
  const xType = columns[x]?.type ?? "";
  const isTime = familyOf(xType) === "time";
  const wholeDays = isTime && rows.every((row) => /T00:00:00Z?$/.test(row[x] ?? "T00:00:00"));
  const series = new Map<string, string>();
  const points = new Map<Cell, Record<string, string | number>>();
  let omitted = 0;
  let summed = false;
  for (const row of isTime ? sortRows(rows, x, xType, 1) : rows) {
    const across = row[x] ?? null;
    const label = (split === null ? columns[y]?.name : row[split]) ?? "NULL";
    if ((!series.has(label) && series.size === maxSeries) || (!points.has(across) && points.size === maxPoints)) {
      omitted++;
      continue;
    }
    const key = series.get(label) ?? `s${series.size}`;
    const point = points.get(across) ?? { x: displayCell(wholeDays ? (across?.split("T")[0] ?? null) : across, xType) };
    series.set(label, key);
    points.set(across, point);
    const value = Number(row[y] ?? NaN);
    if (Number.isFinite(value)) {
      summed ||= key in point;
      point[key] = Number(point[key] ?? 0) + value;
    }
  }
  return {
    points: [...points.values()],
    series: [...series].map(([label, name]) => ({ label, name })),
    omitted,
    summed,
  };
}
