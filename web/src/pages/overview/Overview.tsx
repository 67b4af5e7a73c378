import { Button, Paper, SegmentedControl, SimpleGrid } from "@mantine/core";
import { keepPreviousData } from "@tanstack/react-query";
import { Sparkles } from "lucide-react";
import { Link } from "react-router";

import { api, type Schemas } from "../../api/client";
import { useLedger } from "../../api/ledger";
import { useSession } from "../../app/session";
import { Figure, Figures } from "../../components/Figures";
import { Page } from "../../components/Page";
import { Empty, Loaded } from "../../components/states";
import { bytes, compact, count, duration, percent, plural } from "../../lib/format";
import { useSearchParam } from "../../lib/useSearchParam";
import { savedTime } from "../advisor/Ledger";
import { Attention } from "./Attention";
import { TrendChart } from "./TrendChart";

const windows = ["15m", "1h", "24h", "7d"];

export function Component() {
  const { isAdmin } = useSession();
  const [window, setWindow] = useSearchParam("window", "1h");
  const overview = api.useQuery(
    "get",
    "/api/v1/overview",
    { params: { query: { window } } },
    { refetchInterval: 5000, placeholderData: keepPreviousData },
  );
  const ledger = useLedger(window);
  return (
    <Page
      title="Overview"
      description={isAdmin ? "What reflections save, and what they cost." : "How reflections serve your queries."}
      actions={<SegmentedControl size="xs" aria-label="Period" data={windows} value={window} onChange={setWindow} />}
    >
      <Loaded query={overview}>
        {(data) => (
          <>
            {data.reflections === 0 && <FirstSteps />}
            <Headlines overview={data} totals={ledger.data?.totals} />
            <SimpleGrid cols={{ base: 1, md: 2 }}>
              <Trends periods={data.periods} since={chartStart(data.periods)} />
              {isAdmin && (
                <Loaded query={ledger}>
                  {({ buckets }) => <Savings buckets={buckets} since={chartStart(data.periods)} />}
                </Loaded>
              )}
            </SimpleGrid>
            <Attention unwell={data.attention} />
          </>
        )}
      </Loaded>
    </Page>
  );
}

function FirstSteps() {
  const { isAdmin } = useSession();
  const actions = (
    <>
      <Button component={Link} to="/sql" variant="default">
        Write a query
      </Button>
      {isAdmin && (
        <Button component={Link} to="/design">
          Design a reflection
        </Button>
      )}
    </>
  );
  return (
    <Paper withBorder radius="md">
      <Empty icon={Sparkles} title="No reflections yet" action={actions}>
        Queries read their tables in full until there is one.{" "}
        {isAdmin && "Design it yourself, or run your queries and ask the advisor."}
      </Empty>
    </Paper>
  );
}

const optional = (ms: number | undefined) => (ms === undefined ? "–" : duration(ms));

function Headlines({ overview, totals }: { overview: Schemas["Overview"]; totals: Schemas["Figures"] | undefined }) {
  const { hit_rate, queries, accelerated, failed, base_only, p50_ms, p95_ms } = overview.totals;
  const { reflections, serving, storage_bytes, source_bytes, lag_seconds } = overview;
  return (
    <Figures>
      <Figure
        label="Hit rate"
        value={percent(hit_rate ?? NaN)}
        note={`${count(accelerated)} of ${plural(queries - failed - base_only, "query", "queries")} accelerated`}
      />
      {totals && (
        <Figure
          label="Time saved"
          value={savedTime(totals)}
          note={`For ${duration(totals.refresh_ms)} of refreshing`}
        />
      )}
      <Figure label="Median latency" value={optional(p50_ms)} note={`95th percentile ${optional(p95_ms)}`} />
      <Figure
        label="Greatest lag"
        value={lag_seconds > 0 ? duration(lag_seconds * 1000) : "None"}
        note={`${count(serving)} of ${plural(reflections, "reflection")} serving`}
      />
      <Figure
        label="Storage"
        value={bytes(storage_bytes)}
        note={source_bytes > 0 && `${percent(storage_bytes, source_bytes)} of the sources’ ${bytes(source_bytes)}`}
      />
    </Figures>
  );
}

const fewestPeriods = 15;

/** Charts begin just before the first activity, so that a young server's are not nearly all blank. */
function chartStart(periods: Schemas["Period"][]): number {
  const first = periods.findIndex((period) => period.queries > 0 || period.lag_seconds !== undefined);
  const start = periods[Math.min(first - 1, periods.length - fewestPeriods)];
  return start ? Date.parse(start.started) : 0;
}

function Trends({ periods, since }: { periods: Schemas["Period"][]; since: number }) {
  const common = {
    since,
    points: periods,
    time: (period: Schemas["Period"]) => period.started,
    empty: "No queries in this period",
  };
  return (
    <>
      <TrendChart
        {...common}
        title="Queries"
        shape="stacks"
        format={compact}
        series={[
          { label: "Accelerated", color: "teal.5", value: (p) => p.accelerated },
          { label: "Missed", color: "gray.5", value: (p) => p.queries - p.accelerated - p.failed - p.base_only },
          { label: "Reflections off", color: "violet.3", value: (p) => p.base_only },
          { label: "Failed", color: "red.5", value: (p) => p.failed },
        ]}
      />
      <TrendChart
        {...common}
        title="Median latency"
        shape="lines"
        format={duration}
        series={[
          { label: "Accelerated", color: "teal.5", value: (p) => p.accelerated_p50_ms },
          { label: "Base tables", color: "gray.5", value: (p) => p.base_p50_ms },
        ]}
      />
      <TrendChart
        {...common}
        title="Lag"
        shape="lines"
        format={duration}
        empty="No reflection fell behind in this period"
        series={[{ label: "Furthest behind", color: "ice.5", value: (p) => p.lag_seconds && p.lag_seconds * 1000 }]}
      />
    </>
  );
}

function Savings({ buckets, since }: { buckets: Schemas["Bucket"][]; since: number }) {
  return (
    <TrendChart
      title="Time saved against refresh cost"
      points={buckets}
      since={since}
      time={(bucket) => bucket.start}
      shape="bars"
      format={duration}
      empty="Nothing was saved or refreshed in this period"
      series={[
        { label: "Saved", color: "teal.5", value: (b) => b.saved_ms },
        { label: "Refreshing", color: "orange.5", value: (b) => b.refresh_ms },
      ]}
    />
  );
}
