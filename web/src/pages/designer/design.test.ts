import { expect, test } from "vitest";

import { emptyDesign, spellOut, type Design } from "./design";

const columns = [
  { name: "ts", type: "TIMESTAMP" },
  { name: "ts_hour", type: "INTEGER" },
  { name: 'a "b"', type: "VARCHAR" },
];

const design: Design = {
  kind: "aggregation",
  ticks: new Map([
    ["ts", { kept: true, grain: "hour", measures: [] }],
    ["ts_hour", { kept: false, grain: "day", measures: ["sum", "distinct"] }],
    ['a "b"', { kept: true, grain: "day", measures: [] }],
  ]),
  sort: ['a "b"', "ts_hour", "ts"],
  partition: ["ts"],
};

test("an aggregation's names hide no column, and its layout has only its dimensions", () => {
  expect(spellOut(design, "s.t", columns)).toEqual({
    sql: `SELECT
  date_trunc('hour', ts) AS ts_hour_2,
  "a ""b""",
  sum(ts_hour) AS sum_ts_hour,
  count(DISTINCT ts_hour) AS distinct_ts_hour,
  count(*) AS row_count
FROM s.t
GROUP BY ALL`,
    layout: { sort_by: '"a ""b""", ts_hour_2', partition_by: "month(ts_hour_2)" },
  });
});

test("a raw reflection has no grain and no measures", () => {
  expect(spellOut({ ...design, kind: "raw" }, "s.t", columns)).toEqual({
    sql: 'SELECT\n  ts,\n  "a ""b"""\nFROM s.t',
    layout: { sort_by: '"a ""b""", ts', partition_by: "day(ts)" },
  });
});

test("an empty design has no SQL", () => {
  expect(spellOut(emptyDesign, "s.t", columns)).toBeUndefined();
});
