import { parseRows, type Cell } from "../results/values";
import { http, type Schemas } from "./client";

/** The most rows that the console fetches to show. A download has no limit. */
const maxRows = 10_000;

export interface Result extends Omit<Schemas["QueryReply"], "rows"> {
  rows: Cell[][];
}

type Options = Pick<Schemas["QueryRequest"], "reflections" | "cache">;

export async function runStatement(sql: string, signal?: AbortSignal, options: Options = {}): Promise<Result> {
  const request = http.POST("/api/v1/query", {
    body: { sql, max_rows: maxRows, ...options },
    parseAs: "stream",
    signal,
  });
  const reply = await (await request).response.text().catch(cutOff);
  return { ...(JSON.parse(reply) as Schemas["QueryReply"]), rows: parseRows(reply) };
}

/** Runs a query again, and saves all its rows. */
export async function downloadCsv(sql: string) {
  const { response } = await http.POST("/api/v1/query", {
    body: { sql },
    headers: { Accept: "text/csv" },
    parseAs: "stream",
  });
  const link = document.createElement("a");
  link.href = URL.createObjectURL(await response.blob().catch(cutOff));
  link.download = "result.csv";
  link.click();
  URL.revokeObjectURL(link.href);
}

/** The server drops the connection when a query fails after its first rows. */
function cutOff(cause: unknown): never {
  throw new Error("The result was cut off before its end. The query history has the cause.", { cause });
}
