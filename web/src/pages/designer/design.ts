import { quoteName } from "../../sql/dialect";
import { familyOf, type Column } from "../../sql/types";

export type Kind = "aggregation" | "raw";

const measureSql = {
  count: (column: string) => `count(${column})`,
  sum: (column: string) => `sum(${column})`,
  avg: (column: string) => `avg(${column})`,
  min: (column: string) => `min(${column})`,
  max: (column: string) => `max(${column})`,
  distinct: (column: string) => `count(DISTINCT ${column})`,
  "approx distinct": (column: string) => `approx_count_distinct(${column})`,
};

export type Measure = keyof typeof measureSql;

/** What is ticked for one column. */
export interface Ticks {
  /** It is a dimension, or a raw reflection displays it. */
  kept: boolean;
  grain: string;
  measures: Measure[];
}

/** A reflection as the grid describes it. The lists hold column names, in the order of their ticks. */
export interface Design {
  kind: Kind;
  ticks: ReadonlyMap<string, Ticks>;
  sort: string[];
  partition: string[];
}

export const emptyDesign: Design = { kind: "aggregation", ticks: new Map(), sort: [], partition: [] };

export const ticksOf = (design: Design, name: string): Ticks =>
  design.ticks.get(name) ?? { kept: false, grain: "day", measures: [] };

export function grainsFor(type: string): string[] {
  if (familyOf(type) !== "time") return [];
  return ["exact", ...(type === "DATE" ? [] : ["minute", "hour"]), "day", "week", "month", "year"];
}

export function measuresFor(type: string): Measure[] {
  const family = familyOf(type);
  if (family === "nested") return ["count"];
  return [
    ...(family === "number" ? (["sum", "avg"] as const) : []),
    "min",
    "max",
    "count",
    "distinct",
    "approx distinct",
  ];
}

/** The SELECT and the layout options of a design, or undefined while nothing is ticked. */
export function spellOut(design: Design, dataset: string, columns: Column[]) {
  const grouped = design.kind === "aggregation";
  // A made-up name must not hide a column, nor repeat another.
  const taken = new Set(columns.map((column) => column.name.toLowerCase()));
  const freshName = (wanted: string) => {
    let name = wanted;
    for (let n = 2; taken.has(name.toLowerCase()); n++) name = `${wanted}_${n}`;
    taken.add(name.toLowerCase());
    return quoteName(name);
  };

  const keys = columns
    .filter((column) => ticksOf(design, column.name).kept)
    .map(({ name, type }) => {
      const { grain } = ticksOf(design, name);
      const isTime = familyOf(type) === "time";
      const truncated = grouped && isTime && grain !== "exact" && !(type === "DATE" && grain === "day");
      const output = truncated ? freshName(`${name}_${grain}`) : quoteName(name);
      const item = truncated ? `date_trunc('${grain}', ${quoteName(name)}) AS ${output}` : output;
      // A partition for each instant would make countless files.
      return { name, item, output, partition: isTime ? `${grouped ? "month" : "day"}(${output})` : output };
    });
  const measures = (grouped ? columns : []).flatMap(({ name }) =>
    ticksOf(design, name).measures.map(
      (measure) => `${measureSql[measure](quoteName(name))} AS ${freshName(`${measure.replace(" ", "_")}_${name}`)}`,
    ),
  );
  if (keys.length + measures.length === 0) return undefined;

  const items = [
    ...keys.map((key) => key.item),
    ...measures,
    ...(grouped ? [`count(*) AS ${freshName("row_count")}`] : []),
  ];
  const list = (names: string[], as: "output" | "partition") =>
    names.flatMap((name) => keys.find((key) => key.name === name)?.[as] ?? []).join(", ");
  return {
    sql: `SELECT\n  ${items.join(",\n  ")}\nFROM ${dataset}${grouped && keys.length > 0 ? "\nGROUP BY ALL" : ""}`,
    layout: { sort_by: list(design.sort, "output"), partition_by: list(design.partition, "partition") },
  };
}

/** A name that says what the design holds. */
export function suggestName(design: Design, table: string, columns: Column[]): string {
  const keys = columns
    .filter((column) => ticksOf(design, column.name).kept)
    .map(({ name, type }) =>
      familyOf(type) === "time" && ticksOf(design, name).grain !== "exact" ? ticksOf(design, name).grain : name,
    );
  const suffix = design.kind === "raw" ? "raw" : keys.length > 0 ? `by_${keys.slice(0, 3).join("_")}` : "totals";
  return `${table}_${suffix}`.toLowerCase().replace(/[^\p{L}\p{N}]+/gu, "_");
}
