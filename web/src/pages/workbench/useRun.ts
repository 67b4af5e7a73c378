import { skipToken, useQuery } from "@tanstack/react-query";

import { cache, reloadAfterChange } from "../../api/cache";
import { runStatement, type Result } from "../../api/statement";
import { isQuery, type Statement } from "../../sql/script";

/** The latest statement of a tab, and what became of it. */
export type Run = { statement: Statement; controller: AbortController; started: number } & (
  { state: "running" | "cancelled" } | { state: "succeeded"; result: Result } | { state: "failed"; error: Error }
);

const keyOf = (tab: number) => ["run", tab];

/** A tab's run. It lives in the cache, so that it goes on while the user looks at another page. */
export function useRun(tab: number) {
  const { data: run } = useQuery<Run>({
    queryKey: keyOf(tab),
    queryFn: skipToken,
    gcTime: Infinity,
    structuralSharing: false,
  });

  /** Runs statements in turn, up to the first that fails, and returns the last run. */
  async function start(statements: Statement[], reflections: boolean): Promise<Run | undefined> {
    const controller = new AbortController();
    let latest: Run | undefined;
    for (const statement of statements) {
      const common = { statement, controller, started: Date.now() };
      cache.setQueryData<Run>(keyOf(tab), { ...common, state: "running" });
      try {
        // Someone who is trying a query wants its real time, not the result cache's.
        latest = {
          ...common,
          state: "succeeded",
          result: await runStatement(statement.sql, controller.signal, { reflections, cache: false }),
        };
      } catch (error) {
        latest = controller.signal.aborted
          ? { ...common, state: "cancelled" }
          : { ...common, state: "failed", error: error as Error };
      }
      // The tab may have been closed, or its user signed out.
      if (cache.getQueryData<Run>(keyOf(tab))?.controller !== controller) return undefined;
      cache.setQueryData(keyOf(tab), latest);
      if (!isQuery(statement)) reloadAfterChange();
      if (latest.state !== "succeeded") break;
    }
    return latest;
  }

  return { run, start };
}

export function discardRun(tab: number) {
  cache.getQueryData<Run>(keyOf(tab))?.controller.abort();
  cache.removeQueries({ queryKey: keyOf(tab) });
}
