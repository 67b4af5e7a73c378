import { describe, expect, test } from "vitest";

import { quoteName } from "./dialect";
import { pretty } from "./pretty";
import { isDestructive, isQuery, splitScript, statementsToRun } from "./script";

const texts = (script: string) => splitScript(script).map((statement) => statement.sql);

describe("a script", () => {
  test.each([
    "SELECT ';'",
    "SELECT 'it''s; fine'",
    "SELECT 'ends with \\'",
    "SELECT e'a\\';b'",
    'SELECT 1 AS "a;b"',
    'SELECT 1 AS "a"";b"',
    "SELECT $$;$$",
    "SELECT $tag$;$tag$",
    "SELECT 1 -- no; not here\n+ 1",
    "SELECT /* a; /* nested; */ b; */ 1",
    "SELECT 7 // 2, {'a': [1]}",
    "/*+ no_reflections */ SELECT 1",
  ])("keeps %j whole", (sql) => {
    expect(texts(`${sql};\n${sql}`)).toEqual([sql, sql]);
  });

  test("has no statement in comments and semicolons alone", () => {
    expect(texts(" ;; -- nothing\n")).toEqual([]);
    expect(texts("SELECT 1; -- done")).toEqual(["SELECT 1"]);
  });

  test.each([
    ["SEL|ECT 1;\n\nSELECT 2", ["SELECT 1"]],
    ["SELECT 1;|\n\nSELECT 2", ["SELECT 1"]],
    ["SELECT 1; |\n\nSELECT 2", ["SELECT 1"]],
    ["SELECT 1;\n\n|SELECT 2", ["SELECT 2"]],
    ["SELECT 1;\n\nSELECT 2;\n\n|", ["SELECT 2"]],
    ["|SELECT 1; SELECT 2|; SELECT 3", ["SELECT 1", "SELECT 2"]],
    ["FROM (|SELECT 1|)", ["SELECT 1"]],
  ])("runs the right part of %j", (marked, wanted) => {
    const from = marked.indexOf("|");
    const to = Math.max(from, marked.lastIndexOf("|") - 1);
    expect(statementsToRun(marked.replaceAll("|", ""), from, to).map((statement) => statement.sql)).toEqual(wanted);
  });

  test.each([
    ["-- drop\nSELECT 'delete'", true, false],
    ["(FROM a.b)", true, false],
    ["INSERT INTO a.b SELECT 1", false, false],
    ["/* x */ drop table a.b", false, true],
    ["DELETE FROM a.b", false, true],
    ["CREATE OR REPLACE TABLE a.b AS SELECT 1", false, true],
    ["ALTER TABLE a.b DROP REFLECTION r", false, true],
  ])("classes %j", (sql, query, destructive) => {
    expect(splitScript(sql).map((statement) => [isQuery(statement), isDestructive(statement)])).toEqual([
      [query, destructive],
    ]);
  });
});

test("names are quoted only where they must be", () => {
  expect(["ts", "Day", "order", "a b", 'x"y', "1st"].map(quoteName)).toEqual([
    "ts",
    "Day",
    '"order"',
    '"a b"',
    '"x""y"',
    '"1st"',
  ]);
});

test("formatting changes only the space between tokens", () => {
  expect(pretty("SELECT a,'x  y' FROM s.t AT (VERSION => 1)")).toBe(
    "SELECT\n  a,\n  'x  y'\nFROM\n  s.t AT (VERSION => 1)",
  );
  expect(pretty("SELECT 'never closed")).toBe("SELECT 'never closed");
  expect(pretty("SELECT a <-> b, c ^@ d")).toMatch(/<->.*\^@/s);
});
