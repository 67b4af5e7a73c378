import { expect, test } from "vitest";

import { chartData, guessAxes } from "./chartData";
import { sameRows, sortRows } from "./values";

const column = (values: (string | null)[]) => values.map((value) => [value]);

test("sorting tells apart integers that one double stands for, and puts nulls last", () => {
  const sorted = ["-9007199254740993", "-9007199254740992", "2", "10", "9007199254740992", "9007199254740993"];
  expect(sortRows(column([null, ...sorted.toReversed()]), 0, "BIGINT", 1)).toEqual(column([...sorted, null]));
  expect(sortRows(column([null, ...sorted]), 0, "BIGINT", -1)).toEqual(column([...sorted.toReversed(), null]));
});

test("a race's results may differ in order and in a float's last digits only", () => {
  const types = ["VARCHAR", "BIGINT", "DOUBLE"];
  const other = ["b", "1", null];
  const same = (row: (string | null)[]) => sameRows([["a", "9007199254740993", "0.3"], other], [other, row], types);
  expect(same(["a", "9007199254740993", "0.30000000000000004"])).toBe(true);
  expect(same(["a", "9007199254740992", "0.3"])).toBe(false);
  expect(same(["a", "9007199254740993", "0.31"])).toBe(false);
  expect(same(["a", "9007199254740993", "Infinity"])).toBe(false);
  expect(same(["a", "9007199254740993", null])).toBe(false);
  expect(sameRows([other], [other, other], types)).toBe(false);
});

test("a chart puts time across, in order, with a series for each label", () => {
  const columns = [
    { name: "outcome", type: "VARCHAR" },
    { name: "day", type: "TIMESTAMP" },
    { name: "n", type: "BIGINT" },
  ];
  const rows = [
    ["ok", "2026-01-02T00:00:00", "3"],
    ["ok", "2026-01-01T00:00:00", "1"],
    ["a.b", "2026-01-01T00:00:00", "2"],
  ];
  const axes = { x: 1, y: 2, split: 0 };
  expect(guessAxes(columns)).toEqual(axes);
  expect(chartData(columns, rows, axes)).toEqual({
    points: [
      { x: "2026-01-01", s0: 1, s1: 2 },
      { x: "2026-01-02", s0: 3 },
    ],
    series: [
      { name: "s0", label: "ok" },
      { name: "s1", label: "a.b" },
    ],
    omitted: 0,
    summed: false,
  });
});
