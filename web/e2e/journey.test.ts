import type { Browser, Page } from "playwright-core";
import { afterAll, beforeAll, expect, test } from "vitest";

import {
  button,
  expectCells,
  goTo,
  heading,
  launchBrowser,
  openTab,
  panel,
  run,
  startServer,
  summary,
  type Server,
} from "./harness";

const orders = (from: number, to: number) => `
  SELECT i AS id, TIMESTAMP '2026-01-01' + to_minutes(i % 14400) AS ts, ['east', 'west'][1 + i % 2] AS region,
         ['web', 'shop', 'phone', 'app'][1 + i % 4] AS channel, 10 AS amount
  FROM range(${from}, ${to}) AS r(i)`;
const byRegion = "SELECT region, sum(amount) AS revenue FROM shop.orders GROUP BY 1 ORDER BY 1";
const byChannel = "SELECT channel, count(*) AS n FROM shop.orders GROUP BY 1 ORDER BY 1";
const name = "orders_by_day_region";

let server: Server;
let browser: Browser;

beforeAll(async () => {
  [server, browser] = await Promise.all([startServer("serve"), launchBrowser()]);
  await server.sql("CREATE SCHEMA shop");
  await server.sql(`CREATE TABLE shop.orders AS ${orders(0, 1_000_000)}`);
});

afterAll(() => Promise.all([server.stop(), browser.close()]));

const acceleratedBy = (page: Page, reflection: string) =>
  summary(page).getByRole("link", { name: `Accelerated by ${reflection}` });

test("from signing in to dropping a reflection", async () => {
  const { page, faults } = await openTab(browser, server);

  // Sign in. The link leaves nothing behind in the address, and the token is in no output.
  await page.goto(server.link);
  await heading(page, "Overview").waitFor();
  expect(page.url()).toBe(`${server.url}/`);
  expect(server.output()).not.toContain(server.token);

  // Run a query that scans the table.
  await goTo(page, "SQL");
  await run(page, byRegion);
  await expectCells(page, ["east", "5000000", "west", "5000000"]);
  await summary(page).getByText("Not accelerated").waitFor();

  // Design a reflection, and see what it would be before saving it.
  await goTo(page, "Reflections");
  await page.getByRole("link", { name: "New reflection" }).first().click();
  await page.getByRole("combobox", { name: "Table or view" }).click();
  await page.getByRole("option", { name: "shop.orders" }).click();
  for (const tick of ["Dimension ts", "Dimension region", "Measure amount", "Sort by region"])
    await page.getByLabel(tick, { exact: true }).check();
  const preview = panel(page, "Preview");
  await preview.getByText("sum(amount)").first().waitFor();
  await preview.getByText(/~\d+ rows/).waitFor();
  await panel(page, "How it will refresh")
    .getByRole("row", { name: /Append to shop.orders.*incremental/ })
    .waitFor();
  await panel(page, "Recent queries that it would serve").getByText(byRegion).waitFor();
  expect(await page.getByLabel("Name", { exact: true }).inputValue()).toBe(name);
  await button(page, "Create reflection").click();
  await heading(page, name).waitFor();
  await panel(page, "Refresh history").getByRole("row", { name: /full/ }).waitFor();
  expect((await server.sql("SELECT options->>'sort_by' FROM sys.reflections")).rows).toEqual([["region"]]);

  // The same query is accelerated, and a race finds the same rows.
  await goTo(page, "SQL");
  await run(page, byRegion);
  await acceleratedBy(page, name).waitFor();
  await expectCells(page, ["east", "5000000", "west", "5000000"]);
  await button(page, "Race").click();
  await panel(page, "Race").getByText("Same rows").waitFor();
  await panel(page, "Race")
    .getByText(/× (faster|slower)/)
    .waitFor();

  // Append. The answer is current at once, and an incremental refresh follows by itself.
  await run(page, `INSERT INTO shop.orders ${orders(1_000_000, 1_000_010)}`);
  await run(page, byRegion);
  await expectCells(page, ["east", "5000050", "west", "5000050"]);
  await acceleratedBy(page, name).click();
  await panel(page, "Refresh history")
    .getByRole("row", { name: /incremental/ })
    .waitFor();
  await panel(page, "Lineage")
    .getByRole("link", { name: /shop.orders/ })
    .waitFor();

  // Another query misses. Its profile says why, and offers a reflection that would serve it.
  await goTo(page, "SQL");
  // It runs as often as a dashboard's, so that a reflection pays on a machine of any speed.
  for (let i = 0; i < 100; i++) await server.sql(byChannel);
  await run(page, byChannel);
  await summary(page).getByText("Not accelerated").waitFor();
  await page.getByRole("link", { name: "Profile" }).click();
  await panel(page, "Reflections considered")
    .getByRole("row", { name: new RegExp(`${name}.*Does not match.*channel`) })
    .waitFor();
  await page.getByRole("article").filter({ hasText: "channel" }).first().waitFor();

  // Accept the advisor's recommendation, and the miss becomes a hit.
  await goTo(page, "Advisor");
  const card = page
    .getByRole("article")
    .filter({ has: button(page, "Create"), hasText: byChannel })
    .first();
  const recommended = await card.getByRole("heading").innerText();
  await button(card, "Create").click();
  await page.getByRole("link", { name: "Built: open it" }).waitFor();
  await goTo(page, "SQL");
  await run(page, byChannel);
  await acceleratedBy(page, recommended).waitFor();

  // The history finds the queries that a reflection served, and a profile has the rewritten SQL.
  await page.goto(`/queries?reflection=${recommended}`);
  await page.getByRole("link", { name: byChannel }).click();
  await panel(page, "Rewritten SQL").getByText("SELECT").first().waitFor();

  // Dropping asks first.
  await page.goto(`/reflections/${name}`);
  const drop = async (answer: string) => {
    await button(page, `More actions on ${name}`).click();
    await page.getByRole("menuitem", { name: "Drop" }).click();
    await button(page.getByRole("dialog"), answer).click();
    await page.getByRole("dialog").waitFor({ state: "hidden" });
  };
  const names = async () => (await server.sql("SELECT name FROM sys.reflections")).rows.flat();
  await drop("Cancel");
  expect(await names()).toContain(name);
  await drop("Drop");
  await heading(page, "Reflections").waitFor();
  expect(await names()).toEqual([recommended]);

  expect(faults).toEqual([]);
});
