import { Anchor, Badge, Group, Loader } from "@mantine/core";
import type { ReactNode } from "react";
import { Link } from "react-router";

import type { Schemas } from "../../api/client";
import { AccelerationBadge, EngineBadge } from "../../components/AccelerationBadge";
import { DataTable } from "../../components/DataTable";
import { When } from "../../components/When";
import { count, duration, sentence } from "../../lib/format";
import { paths } from "../../lib/paths";
import { SqlLine } from "../../sql/SqlText";

type Query = Schemas["Query"];

export const isActive = ({ state }: Pick<Query, "state">) => state === "queued" || state === "running";

/** How a statement stands or, if it is a query that succeeded, what answered it. */
export function QueryOutcome({ query }: { query: Query }) {
  if (isActive(query)) return <Badge leftSection={<Loader size={10} />}>{sentence(query.state)}</Badge>;
  if (query.state !== "succeeded") {
    return (
      <Badge color={query.state === "failed" ? "red" : "gray"} title={query.error}>
        {sentence(query.state)}
      </Badge>
    );
  }
  if (query.kind === "command") return <Badge color="gray">Command</Badge>;
  return (
    <Group gap={4} wrap="nowrap">
      {query.base_only ? <Badge color="gray">Reflections off</Badge> : <AccelerationBadge {...query} />}
      <EngineBadge engine={query.engine} />
    </Group>
  );
}

export function QueryTable({ queries, empty }: { queries: Query[]; empty: ReactNode }) {
  return (
    <DataTable
      label="Queries"
      rows={queries}
      rowKey={(query) => query.id}
      empty={empty}
      pageSize={20}
      columns={[
        { title: "Started", cell: (q) => <When time={q.started} /> },
        {
          title: "Statement",
          fill: true,
          cell: (q) => (
            <Anchor component={Link} to={paths.query(q.id)} display="block">
              <SqlLine sql={q.sql} />
            </Anchor>
          ),
        },
        { title: "Answered by", cell: (q) => <QueryOutcome query={q} /> },
        { title: "Token", cell: (q) => q.user },
        { title: "Rows", numeric: true, sortBy: (q) => q.rows, cell: (q) => count(q.rows) },
        { title: "Time", numeric: true, sortBy: (q) => q.elapsed_ms, cell: (q) => duration(q.elapsed_ms) },
      ]}
    />
  );
}
