import type { Browser, Page } from "playwright-core";
import { afterAll, beforeAll, describe, expect, test } from "vitest";

import { button, launchBrowser, openTab, panel, run, screenshot, signIn, startServer, type Server } from "./harness";

/** A page by its address, some text that it must come to show, and what to do on it first. */
type Visit = [name: string, path: string, text: string, act?: (page: Page) => Promise<unknown>];

const daily = `SELECT date_trunc('day', ts) AS day, outcome, count(*) AS sign_ins
FROM security.auth_events
WHERE country IN ('US', 'GB', 'DE')
GROUP BY ALL
ORDER BY day, outcome`;
const missed = "SELECT method, country, avg(latency_ms) AS avg_ms FROM security.auth_events GROUP BY ALL";

const onEmptyServer: Visit[] = [
  ["overview", "/", "No reflections yet"],
  ["sql", "/sql", "There are no tables yet"],
  ["catalog", "/catalog", "No tables yet"],
  ["missing table", "/catalog/no.table", "does not exist"],
  ["reflections", "/reflections", "No reflections yet"],
  ["missing reflection", "/reflections/none", "This could not be loaded"],
  ["designer", "/design", "Choose a table or view"],
  ["queries", "/queries", "No queries yet"],
  ["advisor", "/advisor", "Nothing to recommend"],
  ["settings", "/settings", "No named tokens"],
  ["not found", "/sql/nothing", "There is no such page"],
];

const openProfile = (page: Page) =>
  page.getByRole("table", { name: "Queries" }).getByRole("link", { name: "SELECT" }).first().click();

const onDemo: Visit[] = [
  ["overview", "/", "Time saved against refresh cost"],
  ["sql", "/sql", "sign_ins", (page) => run(page, daily)],
  [
    "race",
    "/sql",
    "Without",
    async (page) => {
      await page.getByRole("tree").getByText("auth_events").click();
      await run(page, daily);
      await page.getByText("Chart", { exact: true }).click();
      await button(page, "Race").click();
      await panel(page, "Race")
        .getByText(/Same rows|The rows differ/)
        .waitFor();
      await page.locator(".recharts-line-curve").first().waitFor();
    },
  ],
  ["catalog", "/catalog", "security.auth_events"],
  ["table", "/catalog/security.auth_events", "Profiled on"],
  ["snapshots", "/catalog/security.auth_events?tab=snapshots", "Rows added"],
  ["reflections", "/reflections", "auth_by_country"],
  ["reflection", "/reflections/auth_by_hour", "incremental"],
  ["edit", "/reflections/auth_by_app/edit", "of source"],
  [
    "designer",
    "/design?dataset=security.auth_events",
    "With it",
    async (page) => {
      for (const tick of [
        "Dimension ts",
        "Dimension country",
        "Dimension method",
        "Measure latency_ms",
        "Sort by country",
      ]) {
        await page.getByLabel(tick, { exact: true }).check();
      }
      await page.getByText("count(latency_ms)").waitFor();
    },
  ],
  ["queries", "/queries", "Answered by"],
  ["hit", "/queries?show=accelerated&search=sign_ins", "Rewritten SQL", openProfile],
  ["miss", "/queries?show=missed&search=method,+country", "What would have served it", openProfile],
  ["advisor", "/advisor", "Does each reflection pay?"],
  ["settings", "/settings", "Healthy"],
];

let browser: Browser;
beforeAll(async () => {
  browser = await launchBrowser();
});
afterAll(() => browser.close());

describe.each([
  { data: "empty", command: ["serve"], visits: onEmptyServer },
  { data: "demo", command: ["demo", "--scale", process.env.DEMO_SCALE ?? "0.02"], visits: onDemo },
])("every page, with $data data", ({ data, command, visits }) => {
  let server: Server;
  let page: Page;
  let faults: string[];
  beforeAll(async () => {
    server = await startServer(...command);
    for (let i = 0; data === "demo" && i < 5; i++) await server.sql(missed);
    ({ page, faults } = await openTab(browser, server));
    await signIn(page, server.token);
  });
  afterAll(async () => {
    await page.close();
    await server.stop();
  });

  test.each(visits)("%s", async (name, path, text, act) => {
    await page.goto(path);
    await act?.(page);
    await page.getByRole("main").getByText(text).first().waitFor();
    await expect.poll(() => page.getByLabel(/^(Loading|Updating)$/).count()).toBe(0);
    const failures = await page.getByText(/could not be|out of date|went wrong/).count();
    expect(failures).toBe(name.startsWith("missing") ? 1 : 0);
    expect(await page.evaluate(() => document.documentElement.scrollWidth - innerWidth)).toBeLessThanOrEqual(0);
    for (const colorScheme of ["dark", "light"] as const) {
      await page.emulateMedia({ colorScheme });
      await page.locator(`html[data-mantine-color-scheme=${colorScheme}]`).waitFor();
      await screenshot(page, `${data} ${name} ${colorScheme}`);
    }
    expect(faults.splice(0)).toEqual([]);
  });
});
