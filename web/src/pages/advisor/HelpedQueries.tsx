import { Anchor } from "@mantine/core";
import { Link } from "react-router";

import type { Schemas } from "../../api/client";
import { DataTable } from "../../components/DataTable";
import { count, duration } from "../../lib/format";
import { paths } from "../../lib/paths";
import { SqlLine } from "../../sql/SqlText";

/** The queries that a proposed reflection would serve. */
export function HelpedQueries({ queries }: { queries: Schemas["Helped"][] }) {
  return (
    <DataTable
      label="Queries that it would serve"
      rows={queries}
      rowKey={(query) => query.sql}
      pageSize={5}
      columns={[
        {
          title: "Query",
          fill: true,
          cell: ({ id, sql }) => (
            <Anchor component={Link} to={id ? paths.query(id) : paths.workbench(sql)} title={sql}>
              <SqlLine sql={sql} />
            </Anchor>
          ),
        },
        { title: "Runs", numeric: true, cell: (query) => count(query.runs) },
        { title: "Now", numeric: true, cell: (query) => duration(query.before_ms) },
        { title: "With it", numeric: true, cell: (query) => `~${duration(query.after_ms)}` },
      ]}
    />
  );
}
