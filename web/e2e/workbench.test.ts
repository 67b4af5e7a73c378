import { readFile } from "node:fs/promises";
import type { Browser, Page, Route } from "playwright-core";
import { afterAll, afterEach, beforeAll, expect, test } from "vitest";

import type { Schemas } from "../src/api/client";
import {
  button,
  editor,
  expectCells,
  goTo,
  heading,
  launchBrowser,
  openTab,
  panel,
  run,
  screenshot,
  signIn,
  startServer,
  summary,
  typeSql,
  type Server,
} from "./harness";

/** A name that is markup, and that a URL or SQL would trip over. */
const odd = `<b>it's "50%" a/b?</b>`;
const quotedOdd = `"${odd.replaceAll('"', '""')}"`;

let server: Server;
let browser: Browser;
let page: Page;
let faults: string[];

beforeAll(async () => {
  [server, browser] = await Promise.all([startServer("serve"), launchBrowser()]);
  await server.sql("CREATE SCHEMA shop");
  await server.sql(`CREATE TABLE shop.items AS SELECT i AS item_id, i % 3 AS ${quotedOdd} FROM range(30000) AS r(i)`);
  await server.sql(`CREATE REFLECTION ${quotedOdd} AS SELECT ${quotedOdd}, count(*) AS n FROM shop.items GROUP BY 1`);
  ({ page, faults } = await openTab(browser, server));
  await signIn(page, server.token);
  await goTo(page, "SQL");
});

afterEach(() => expect(faults.splice(0)).toEqual([]));
afterAll(() => Promise.all([server.stop(), browser.close()]));

/** Keeps some requests waiting, until the function that it returns is called. */
async function hold(pattern: string) {
  const waiting: Route[] = [];
  let held = true;
  await page.route(pattern, (route) => (held ? waiting.push(route) : route.continue()));
  return () => {
    held = false;
    return Promise.all(waiting.map((route) => route.continue()));
  };
}

test("values keep every digit, and stay text", async () => {
  await run(page, "SELECT 9007199254740993 AS a, [9007199254740993] AS b, 1.50 AS c, NULL AS d, '<b>x</b>' AS e");
  await expectCells(page, ["9007199254740993", "[9007199254740993]", "1.50", "NULL", "<b>x</b>"]);
});

test("quick typing loses no key, and the tab outlives a reload", async () => {
  const sql = "SELECT 1234567890 + 9876543210 AS typed_one_key_at_a_time";
  await typeSql(page, "");
  await editor(page).pressSequentially(sql);
  await page.reload();
  expect(await editor(page).innerText()).toBe(sql);
});

test("a large result is marked as cut, drawn in part, and downloaded whole", async () => {
  await run(page, "SELECT item_id FROM shop.items ORDER BY 1");
  await summary(page).getByText("First 10,000 rows").waitFor();
  await page.getByRole("grid").press("Control+End");
  await page.getByRole("gridcell", { name: "9999", exact: true, selected: true }).waitFor();
  expect(await page.getByRole("row").count()).toBeLessThan(100);

  const download = page.waitForEvent("download");
  await button(page, "CSV").click();
  const lines = (await readFile(await (await download).path(), "utf8")).trim().split(/\r?\n/);
  expect([lines.length, lines[0], lines.at(-1)]).toEqual([30001, "item_id", "29999"]);
});

test.each([
  ["SELECT 1;\nSELECT '😀', nope FROM shop.items", "nope"],
  ["SELECT 1;\nSELECT '😀' AS a oops FROM shop.items", "oops"],
])("the error in %j is underlined", async (script, word) => {
  await typeSql(page, script);
  await button(page, "Run").click();
  await page.getByRole("alert").getByText(word).waitFor();
  await expect.poll(() => page.locator(".cm-lintRange-error").allTextContents()).toEqual([word]);
});

test("tables and columns are completed, and the catalog types names", async () => {
  await typeSql(page, "FROM shop.it");
  await page.keyboard.press("Control+Space");
  await page.getByRole("option", { name: /shop\.items/ }).click();
  await page.keyboard.insertText(" SELECT item_");
  await page.keyboard.press("Control+Space");
  await page.getByRole("option", { name: /item_id/ }).click();
  await page.keyboard.insertText(", ");
  await page.getByRole("tree").getByText("items", { exact: true }).click();
  await page.getByRole("tree").getByText(odd).click();
  await expect.poll(() => editor(page).innerText()).toBe(`FROM shop.items SELECT item_id, ${quotedOdd}`);
});

test("typing over a selection replaces it, and a bracket wraps it", async () => {
  await typeSql(page, "SELECT 'a'\nFROM shop.items");
  for (const key of ["ControlOrMeta+a", "1", "ControlOrMeta+a", "("]) await page.keyboard.press(key);
  expect(await editor(page).innerText()).toBe("(1)");
});

test("running closes a completion, also one that is yet to open", async () => {
  await page.reload();
  const release = await hold("**/api/v1/catalog/datasets/*");
  await typeSql(page, "FROM shop.items SELECT 7 AS item");
  await editor(page).press("Control+Space");
  await button(page, "Run").click();
  await page.getByRole("gridcell").first().waitFor();
  await release();
  await page.evaluate(() => fetch("/healthz").then(() => new Promise((idle) => requestIdleCallback(idle))));
  expect(await page.getByRole("listbox").count()).toBe(0);
});

test("the overview says that all is well only once it knows, and its hit rate adds up", async () => {
  await server.sql("SELECT /*+ no_reflections */ 1");
  const release = await hold("**/api/v1/advisor/ledger*");
  await page.goto("/");
  await panel(page, "Needs attention").getByRole("status", { name: "Loading" }).waitFor();
  expect(await page.getByText("Nothing needs attention").count()).toBe(0);
  await release();
  await panel(page, "Needs attention").getByRole("status", { name: "Loading" }).waitFor({ state: "hidden" });

  const { totals } = await server.get<Schemas["Overview"]>("/overview?window=1h");
  const eligible = totals.queries - totals.failed - totals.base_only;
  expect([totals.base_only, totals.hit_rate]).toEqual([1, totals.accelerated / eligible]);
  await page.getByText(`${totals.accelerated} of ${eligible} quer`).waitFor();
  await goTo(page, "SQL");
});

test("lineage links reflections, and a dropped one is not asked for", async () => {
  const manual = "refresh = 'manual'";
  await server.sql(`CREATE REFLECTION fine WITH (publish = 'shop.counts')
    AS SELECT item_id % 7 AS a, item_id % 2 AS b, count(*) AS n FROM shop.items GROUP BY ALL`);
  await server.sql(
    `CREATE REFLECTION coarse WITH (${manual}, engine = 'trino') AS SELECT item_id % 7, count(*) FROM shop.items GROUP BY 1`,
  );
  await expect.poll(() => server.sql("SELECT count(*) FROM shop.counts")).toMatchObject({ rows: [[14]] });
  await server.sql(`CREATE REFLECTION reader WITH (${manual}) AS SELECT max(n) FROM shop.counts`);
  await page.goto("/reflections/fine");
  const link = (name: RegExp) => panel(page, "Lineage").getByRole("link", { name });
  await link(/reader.*Reads its table/).waitFor();
  await screenshot(page, "lineage");
  await link(/coarse.*Built from it/).click();
  await link(/fine.*last full build/).waitFor();
  await panel(page, "Refresh history").getByText("On DuckDB: no Trino is configured").waitFor();

  await button(page, "More actions on coarse").click();
  await page.getByRole("menuitem", { name: "Drop" }).click();
  const dropped = page.waitForResponse((response) => response.request().method() === "DELETE");
  await button(page.getByRole("dialog"), "Drop").click();
  await dropped;
  const asked: string[] = [];
  page.on("request", (request) => asked.push(request.url()));
  await page.getByRole("link", { name: "reader" }).waitFor();
  expect(asked.filter((url) => url.includes("coarse"))).toEqual([]);
  for (const name of ["reader", "fine"]) await server.sql(`DROP REFLECTION ${name}`);
  await goTo(page, "SQL");
});

test("cancelling stops the query on the server", async () => {
  const states = async () =>
    (await server.get<{ state: string }[]>("/queries?search=endless")).map((query) => query.state);
  await typeSql(page, "SELECT max(hash(range)) AS endless FROM range(1000000000000000)");
  await button(page, "Run").click();
  await expect.poll(states).toEqual(["running"]);
  await button(page, "Cancel").click();
  await page.getByText("Cancelled").waitFor();
  await expect.poll(states).toEqual(["cancelled"]);
});

test("a link opens SQL without running it, and a destructive statement asks first", async () => {
  await page.goto(`/sql#sql=${encodeURIComponent("DROP TABLE shop.items")}`);
  await editor(page).getByText("DROP").waitFor();
  await button(page, "Run").click();
  await button(page.getByRole("dialog"), "Cancel").click();
  await page.getByRole("dialog").waitFor({ state: "hidden" });
  expect((await server.sql("SELECT count(*) FROM shop.items")).rows).toEqual([[30000]]);
});

test("a reflection with an odd name can be opened, edited, disabled and enabled", async () => {
  await goTo(page, "Reflections");
  await page.getByRole("link", { name: odd }).click();
  await heading(page, odd).waitFor();
  await page.reload();
  await page.getByRole("link", { name: "Edit" }).click();
  await page.getByLabel("Answers may be this old").first().fill("soon");
  await page.getByRole("alert").getByText("write it like").waitFor();
  await page.getByLabel("Answers may be this old").first().fill("45s");
  await button(page, "Save").click();
  await panel(page, "Definition").getByText("45s").waitFor();

  await button(page, `More actions on ${odd}`).click();
  await page.getByRole("menuitem", { name: "Disable" }).click();
  await button(page.getByRole("dialog"), "Disable").click();
  await page.getByText("Disabled", { exact: true }).waitFor();
  await button(page, `More actions on ${odd}`).click();
  await page.getByRole("menuitem", { name: "Enable" }).click();
  await page.getByText("Up to date").waitFor();
});

test("a running build shows its progress and can be cancelled, and a broken reflection says why", async () => {
  await server.sql("CREATE TABLE shop.doomed AS SELECT range AS n FROM range(1000000)");
  await server.sql(`CREATE REFLECTION slow WITH (wait = 'false', refresh = 'manual')
    AS SELECT max(hash(a.n + b.n)) AS m FROM shop.doomed a, shop.doomed b`);
  await page.goto("/reflections/slow");
  await page.getByRole("progressbar", { name: "Refresh progress" }).waitFor();
  await screenshot(page, "building");
  await button(page, "Cancel refresh").click();
  await panel(page, "Refresh history").getByText("cancelled").first().waitFor();

  await server.sql("DROP TABLE shop.doomed");
  await page.getByRole("alert").getByText("doomed").waitFor();
  await screenshot(page, "broken");
  await goTo(page, "Overview");
  await panel(page, "Needs attention")
    .getByRole("row", { name: /slow.*doomed/ })
    .waitFor();
  await server.sql("DROP REFLECTION slow");
});

test("the advisor reads a file of SQL, and says what it could not use", async () => {
  await goTo(page, "Advisor");
  const buffer = Buffer.from("\uFEFFSELECT count(*) FROM shop.items;\r\nSELEC oops;\r\n");
  await page.locator("input[type=file]").setInputFiles({ name: "dashboard.sql", mimeType: "text/plain", buffer });
  await page.getByRole("alert").getByText("Line 2:").waitFor();
});

test("the autopilot can be switched on and off", async () => {
  await goTo(page, "Advisor");
  for (const enabled of [true, false]) {
    await page.getByRole("switch").click();
    await page.getByRole("switch", { checked: enabled }).waitFor({ state: "attached" });
    expect(await server.get("/advisor/autopilot")).toMatchObject({ enabled });
  }
});

test("a reader sees no admin actions, and is signed out when its token is revoked", async () => {
  await goTo(page, "Settings");
  await button(page, "New token").click();
  await page.getByRole("dialog").getByLabel("Name").first().fill("analyst");
  await button(page, "Create token").click();
  const secret = await page.getByRole("dialog").locator("pre").innerText();
  await button(page, "Done").click();

  const reader = await openTab(browser, server);
  await signIn(reader.page, secret);
  for (const [path, loaded] of [
    ["/reflections", odd],
    [`/reflections/${encodeURIComponent(odd)}`, "Refresh history"],
    ["/catalog/shop.items", "Profiled on"],
    ["/settings", "Healthy"],
    ["/design", "Your token cannot open this page"],
  ] as const) {
    await reader.page.goto(path);
    await reader.page.getByText(loaded).first().waitFor();
    const name = /^(Advisor|New|Edit|Refresh$|More actions|Revoke|Create)/;
    expect(await reader.page.getByRole("link", { name }).or(reader.page.getByRole("button", { name })).count()).toBe(0);
    expect(await reader.page.getByRole("alert").count()).toBe(0);
  }

  await goTo(reader.page, "Reflections");
  await button(page, "Revoke analyst").click();
  await button(page.getByRole("dialog"), "Revoke").click();
  await heading(reader.page, "Sign in").waitFor();
  expect(reader.faults).toEqual([]);
  await reader.page.close();
});

test("a wrong token and a used link are refused in words", async () => {
  await button(page, "Sign out").click();
  await page.getByLabel("Token", { exact: true }).fill("wrong");
  await button(page, "Sign in").click();
  await page.getByText("The token is not valid").waitFor();

  await page.goto(server.link);
  await heading(page, "Overview").waitFor();
  await button(page, "Sign out").click();
  await page.goto(server.link);
  await page.getByRole("alert").getByText("has been used").waitFor();
  expect(page.url()).toBe(`${server.url}/`);
});
