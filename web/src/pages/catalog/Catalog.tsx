import { Badge, Code, Paper } from "@mantine/core";
import { useQuery } from "@tanstack/react-query";
import { Database, SearchX } from "lucide-react";
import type { ReactNode } from "react";

import { datasetQuery, datasetsQuery } from "../../api/catalog";
import type { Schemas } from "../../api/client";
import { DataTable } from "../../components/DataTable";
import { DatasetLink } from "../../components/links";
import { Page } from "../../components/Page";
import { matches, SearchBox } from "../../components/SearchBox";
import { Empty, Loaded } from "../../components/states";
import { When } from "../../components/When";
import { bytes, count } from "../../lib/format";
import { useSearchParam } from "../../lib/useSearchParam";

type Show = (dataset: Schemas["DatasetDetail"]) => ReactNode;

/** Details cost a read of the table's metadata, so only the rows in view ask for them. */
function Detail({ name, show }: { name: string; show: Show }) {
  const { data, error } = useQuery({ ...datasetQuery(name), staleTime: 10_000 });
  return data ? (show(data) ?? "–") : <span title={error?.message}>{error ? "?" : "…"}</span>;
}

const detail = (title: string, show: Show) => ({
  title,
  numeric: true,
  cell: (dataset: Schemas["Dataset"]) => <Detail name={dataset.sql_name} show={show} />,
});

export function Component() {
  const [search, setSearch] = useSearchParam("search");
  const datasets = useQuery(datasetsQuery());
  return (
    <Page
      title="Catalog"
      description="The Iceberg tables and the views that you can query."
      actions={<SearchBox w={260} placeholder="Find a table or view" defaultValue={search} onSearch={setSearch} />}
    >
      <Paper withBorder radius="md">
        <Loaded query={datasets}>
          {(all) => (
            <DataTable
              label="Tables and views"
              rows={all.filter((dataset) => matches(dataset.sql_name, search))}
              rowKey={(dataset) => dataset.sql_name}
              pageSize={20}
              empty={
                all.length > 0 ? (
                  <Empty icon={SearchX} title="No table or view has that name" />
                ) : (
                  <Empty icon={Database} title="No tables yet">
                    Load a file with <Code>iceblink load</Code>, name your own catalog in the config file, or try{" "}
                    <Code>iceblink demo</Code>.
                  </Empty>
                )
              }
              columns={[
                {
                  title: "Name",
                  fill: true,
                  sortBy: (d) => d.sql_name,
                  cell: (d) => <DatasetLink name={d.sql_name} />,
                },
                {
                  title: "Kind",
                  sortBy: (d) => d.kind,
                  cell: (d) => <Badge color={d.kind === "view" ? "violet" : "gray"}>{d.kind}</Badge>,
                },
                detail("Columns", (d) => count(d.columns.length)),
                detail("Rows", (d) => (d.rows === undefined ? null : count(d.rows))),
                detail("Size", (d) => (d.bytes === undefined ? null : bytes(d.bytes))),
                detail("Reflections", (d) => count(d.reflections.length)),
                detail("Changed", (d) => d.snapshots[0] && <When time={d.snapshots[0].time} />),
              ]}
            />
          )}
        </Loaded>
      </Paper>
    </Page>
  );
}
