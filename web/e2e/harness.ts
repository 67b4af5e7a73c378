import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { mkdir, mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { delimiter, join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { chromium, type Browser, type BrowserContextOptions, type Locator, type Page } from "playwright-core";
import { expect } from "vitest";

const binary = process.env.ICEBLINK ?? resolve(import.meta.dirname, "../../iceblink");
const token = "a-token-for-the-browser-tests";
/** This bounds a hang only. Nothing waits for a fixed time. */
const patience = 240_000;

export type Server = Awaited<ReturnType<typeof startServer>>;

/** Starts the real binary with a new data directory and free ports, and waits for its sign-in link. */
export async function startServer(...command: string[]) {
  const data = await mkdtemp(join(tmpdir(), "iceblink-web-"));
  const child = spawn(binary, [...command, "--data", data, "--http", "127.0.0.1:0", "--flight", "127.0.0.1:0"], {
    env: { ...process.env, ICEBLINK_TOKEN: token, AWS_EC2_METADATA_DISABLED: "true" },
  });
  const exited = once(child, "close");
  let output = "";
  const link = await new Promise<string>((found, failed) => {
    for (const input of [child.stdout, child.stderr]) {
      createInterface({ input }).on("line", (line) => {
        output += `${line}\n`;
        const match = /http:\S+#signin=\w+/.exec(line);
        if (match) found(match[0]);
      });
    }
    exited.then(() => failed(new Error(`iceblink ended before it printed a link:\n${output}`)), failed);
  });
  const url = new URL(link).origin;

  async function call<Reply>(path: string, body?: object): Promise<Reply> {
    const headers = { Authorization: `Bearer ${token}`, "Content-Type": "application/json" };
    const response = await fetch(`${url}/api/v1${path}`, {
      method: body ? "POST" : "GET",
      headers,
      body: JSON.stringify(body),
    });
    if (!response.ok) throw new Error(`${path}: ${await response.text()}`);
    return (await response.json()) as Reply;
  }

  return {
    url,
    link,
    token,
    get: <Reply>(path: string) => call<Reply>(path),
    output: () => output,
    sql: (sql: string) => call<{ id: string; rows: unknown[][] }>("/query", { sql, cache: false }),
    async stop() {
      child.kill("SIGKILL");
      await exited;
      await rm(data, { recursive: true, force: true });
    },
  };
}

/** Starts the browser that CHROMIUM names, or else the one on PATH. */
export function launchBrowser(): Promise<Browser> {
  const onPath = (process.env.PATH ?? "")
    .split(delimiter)
    .flatMap((dir) => ["chromium", "chromium-browser", "google-chrome"].map((name) => join(dir, name)));
  const executablePath = process.env.CHROMIUM ?? onPath.find((path) => existsSync(path));
  if (!executablePath) throw new Error("These tests need Chromium: put it on PATH, or set CHROMIUM.");
  return chromium.launch({ executablePath, timeout: patience, args: ["--disable-gpu", "--disable-quic"] });
}

export type Tab = Awaited<ReturnType<typeof openTab>>;

/** Opens a browser of someone's own. Its faults are what no page may do: throw, break the policy, or ask another server. */
export async function openTab(browser: Browser, server: Server, options: BrowserContextOptions = {}) {
  const context = await browser.newContext({
    baseURL: server.url,
    viewport: { width: 1440, height: 900 },
    reducedMotion: "reduce",
    ...options,
  });
  context.setDefaultTimeout(patience);
  const page = await context.newPage();
  const faults: string[] = [];
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("console", (message) => {
    // The browser also logs each refusal by the API, and some tests ask for one.
    if (message.type() === "error" && !message.location().url.includes("/api/v1/")) faults.push(message.text());
  });
  page.on("request", (request) => {
    if (new URL(request.url()).origin !== server.url || request.url().includes(server.token))
      faults.push(`requested ${request.url()}`);
  });
  return { page, faults };
}

export async function signIn(page: Page, secret: string) {
  await page.goto("/");
  await page.getByLabel("Token", { exact: true }).fill(secret);
  await page.keyboard.press("Enter");
  await heading(page, "Overview").waitFor();
}

export const heading = (page: Page, name: string) => page.getByRole("heading", { level: 1, name, exact: true });
export const button = (within: Page | Locator, name: string) => within.getByRole("button", { name, exact: true });
export const panel = (page: Page, name: string) => page.getByRole("region", { name, exact: true });
export const editor = (page: Page) => page.getByRole("textbox", { name: "SQL" });
export const summary = (page: Page) => page.getByRole("status", { name: "Summary" });

export async function goTo(page: Page, section: string) {
  await page.getByRole("navigation").getByRole("link", { name: section, exact: true }).click();
  await (section === "SQL" ? page.getByRole("navigation", { name: "Tabs" }) : heading(page, section)).waitFor();
}

export async function typeSql(page: Page, sql: string) {
  await editor(page).press("ControlOrMeta+a");
  await (sql ? page.keyboard.insertText(sql) : page.keyboard.press("Backspace"));
}

/** Runs a statement in the workbench, and waits for that run's own result. */
export async function run(page: Page, sql: string) {
  await typeSql(page, sql);
  const profile = page.getByRole("link", { name: "Profile", exact: true });
  const [earlier = ""] = await profile.evaluateAll((links) => links.map((link) => link.getAttribute("href") ?? ""));
  const reply = page.waitForResponse("**/api/v1/query");
  await page.keyboard.press("ControlOrMeta+Enter");
  expect((await reply).status(), sql).toBe(200);
  await profile.and(page.locator(`:not([href="${earlier}"])`)).waitFor();
}

export async function expectCells(page: Page, cells: string[]) {
  await expect.poll(() => page.getByRole("gridcell").allTextContents()).toEqual(cells);
}

export async function screenshot(page: Page, name: string) {
  const dir = resolve(import.meta.dirname, "../screenshots");
  await mkdir(dir, { recursive: true });
  await page.screenshot({ path: join(dir, `${name.replace(/\W+/g, "-")}.png`), fullPage: true });
}
