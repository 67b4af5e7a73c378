import { Button, Group, NativeSelect, Paper, Pill, Switch } from "@mantine/core";
import { useDebouncedValue } from "@mantine/hooks";
import { keepPreviousData } from "@tanstack/react-query";
import { History, SearchX } from "lucide-react";
import { useState } from "react";
import { Link, useLocation } from "react-router";

import { live } from "../../api/cache";
import { api } from "../../api/client";
import type { operations } from "../../api/schema";
import { useSession } from "../../app/session";
import { Note, Page } from "../../components/Page";
import { SearchBox } from "../../components/SearchBox";
import { Empty, Loaded } from "../../components/states";
import { count } from "../../lib/format";
import { useSearchParam } from "../../lib/useSearchParam";
import { QueryTable } from "./QueryTable";

const limit = 500;

const views: { value: string; label: string; filter: operations["listQueries"]["parameters"]["query"] }[] = [
  { value: "", label: "All statements", filter: {} },
  { value: "accelerated", label: "Accelerated", filter: { accelerated: "true" } },
  { value: "missed", label: "Not accelerated", filter: { accelerated: "false", kind: "query", state: "succeeded" } },
  { value: "running", label: "Running", filter: { state: "running" } },
  { value: "failed", label: "Failed", filter: { state: "failed" } },
  { value: "commands", label: "Commands", filter: { kind: "command" } },
];

const durations = [
  { value: "", label: "Any duration" },
  { value: "10", label: "Over 10 ms" },
  { value: "100", label: "Over 100 ms" },
  { value: "1000", label: "Over 1 s" },
  { value: "10000", label: "Over 10 s" },
];

export function Component() {
  const { isAdmin } = useSession();
  const [typed, setSearch] = useSearchParam("search");
  const [search] = useDebouncedValue(typed, 200);
  const [view, setView] = useSearchParam("show");
  const [minMs, setMinMs] = useSearchParam("min_ms");
  const [reflection, setReflection] = useSearchParam("reflection");
  const [isLive, setLive] = useState(true);
  const isFiltered = useLocation().search !== "";

  const query = {
    ...views.find(({ value }) => value === view)?.filter,
    search,
    reflection,
    min_ms: Number(minMs) || 0,
    limit,
  };
  const queries = api.useQuery(
    "get",
    "/api/v1/queries",
    { params: { query } },
    { ...(isLive ? live : { refetchOnWindowFocus: false }), placeholderData: keepPreviousData },
  );

  const empty = isFiltered ? (
    <Empty icon={SearchX} title="No statement matches these filters" />
  ) : (
    <Empty
      icon={History}
      title="No queries yet"
      action={
        <Button component={Link} to="/sql">
          Write a query
        </Button>
      }
    >
      Statements from the console, REST and Flight SQL appear here as they run.
    </Empty>
  );
  return (
    <Page
      title="Queries"
      description={`${isAdmin ? "Everyone’s" : "Your"} statements, the newest first. Open one to see why a reflection did or did not serve it.`}
    >
      <Group gap="xs">
        <SearchBox w={280} placeholder="Find text in the SQL" defaultValue={typed} onSearch={setSearch} />
        <NativeSelect
          size="xs"
          aria-label="Show"
          data={views.map(({ value, label }) => ({ value, label }))}
          value={view}
          onChange={(event) => setView(event.currentTarget.value)}
        />
        <NativeSelect
          size="xs"
          aria-label="Duration"
          data={durations}
          value={minMs}
          onChange={(event) => setMinMs(event.currentTarget.value)}
        />
        {reflection && (
          <Pill
            withRemoveButton
            onRemove={() => setReflection(null)}
            removeButtonProps={{ "aria-label": "Show any reflection", "aria-hidden": false, tabIndex: 0 }}
          >
            Served by {reflection}
          </Pill>
        )}
        <Switch ml="auto" size="xs" label="Live" checked={isLive} onChange={() => setLive(!isLive)} />
      </Group>
      <Paper withBorder radius="md">
        <Loaded query={queries}>{(rows) => <QueryTable queries={rows} empty={empty} />}</Loaded>
      </Paper>
      {queries.data?.length === limit && (
        <Note>These are the latest {count(limit)}. Filter to find older ones, or query sys.queries.</Note>
      )}
    </Page>
  );
}
