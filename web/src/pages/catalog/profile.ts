import { queryOptions } from "@tanstack/react-query";

import { costly } from "../../api/cache";
import { runStatement } from "../../api/statement";
import { quoteName } from "../../sql/dialect";
import { familyOf, type Column } from "../../sql/types";

/** How many rows a profile reads, unless it is asked to read them all. */
export const sampledRows = 100_000;

const measures = (column: Column) => {
  const name = quoteName(column.name);
  const range = familyOf(column.type) === "nested" ? ["NULL", "NULL"] : [`min(${name})`, `max(${name})`];
  return [`count(${name})`, `approx_count_distinct(${name})`, ...range];
};

/** Each column's nulls, distinct values and range. */
export function profileQuery(dataset: string, columns: Column[], everyRow: boolean) {
  const from = everyRow ? dataset : `(SELECT * FROM ${dataset} LIMIT ${sampledRows})`;
  const sql = `SELECT ${["count(*)", ...columns.flatMap(measures)].join(", ")} FROM ${from}`;
  return queryOptions({
    ...costly,
    queryKey: ["profile", sql],
    async queryFn({ signal }) {
      // With reflections off it does not count as a miss.
      const [total, ...cells] = (await runStatement(sql, signal, { reflections: false })).rows[0] ?? [];
      const rows = Number(total);
      const profiles = columns.map(({ name }, i) => {
        const [present, distinct, min = null, max = null] = cells.slice(4 * i);
        return [
          name,
          { nulls: rows - Number(present), distinct: Math.min(Number(distinct), Number(present)), min, max },
        ] as const;
      });
      return { rows, byName: new Map(profiles) };
    },
  });
}
