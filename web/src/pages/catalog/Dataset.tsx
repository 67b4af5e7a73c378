import { Anchor, Badge, Box, Button, Group, Paper, Tabs } from "@mantine/core";
import { useQuery } from "@tanstack/react-query";
import { Camera, Plus, SquareTerminal } from "lucide-react";
import { Link, useParams } from "react-router";

import { costly } from "../../api/cache";
import { datasetQuery } from "../../api/catalog";
import type { Schemas } from "../../api/client";
import { runStatement } from "../../api/statement";
import { useSession } from "../../app/session";
import { DataTable } from "../../components/DataTable";
import { Figure, Figures } from "../../components/Figures";
import { Mono, Note, Page } from "../../components/Page";
import { Empty, Failure, Loaded } from "../../components/states";
import { When } from "../../components/When";
import { bytes, count, plural } from "../../lib/format";
import { paths } from "../../lib/paths";
import { useSearchParam } from "../../lib/useSearchParam";
import { ResultGrid } from "../../results/ResultGrid";
import { SqlBlock } from "../../sql/SqlText";
import { ReflectionTable } from "../reflections/ReflectionTable";
import { Columns } from "./Columns";

type Dataset = Schemas["DatasetDetail"];

const firstRows = (from: string) => `SELECT * FROM ${from} LIMIT 100`;

export function Component() {
  const { name = "" } = useParams();
  const { isAdmin } = useSession();
  const dataset = useQuery({ ...datasetQuery(name), refetchInterval: 5000 });
  // Only the server's spelling of the name goes into SQL, never the address's.
  const found = dataset.data;
  return (
    <Page
      title={name}
      parent={{ label: "Catalog", to: "/catalog" }}
      badges={
        found && <Badge color="gray">{found.kind === "view" ? "view" : `Iceberg v${found.format_version ?? ""}`}</Badge>
      }
      actions={
        found && (
          <>
            <Button
              component={Link}
              to={paths.workbench(firstRows(found.sql_name))}
              variant="default"
              leftSection={<SquareTerminal size={14} />}
            >
              Query
            </Button>
            {isAdmin && (
              <Button component={Link} to={paths.designOn(found.sql_name)} leftSection={<Plus size={14} />}>
                New reflection
              </Button>
            )}
          </>
        )
      }
    >
      <Loaded query={dataset}>{(data) => <Details key={data.sql_name} dataset={data} />}</Loaded>
    </Page>
  );
}

function Details({ dataset }: { dataset: Dataset }) {
  const [wanted, setTab] = useSearchParam("tab", "columns");
  const { rows, files, snapshots, partitioning } = dataset;
  const tabs = [
    { name: "Columns", size: dataset.columns.length, content: <Columns dataset={dataset} /> },
    { name: "Sample", content: <Sample name={dataset.sql_name} /> },
    dataset.sql === undefined
      ? { name: "Snapshots", size: dataset.snapshot_count, content: <Snapshots dataset={dataset} /> }
      : {
          name: "Definition",
          content: (
            <Box p="md">
              <SqlBlock sql={dataset.sql} />
            </Box>
          ),
        },
    {
      name: "Reflections",
      size: dataset.reflections.length,
      content: <ReflectionTable filter={(r) => dataset.reflections.includes(r.name)} />,
    },
  ].map((tab) => ({ ...tab, value: tab.name.toLowerCase() }));

  return (
    <>
      {dataset.error && <Failure title="It cannot be read" message={dataset.error} />}
      {rows !== undefined && (
        <Figures>
          <Figure label="Rows" value={count(rows)} note="In data files, before any deletes" />
          <Figure label="Size" value={bytes(dataset.bytes ?? 0)} note={plural(files ?? 0, "data file")} />
          <Figure label="Partitioned by" value={partitioning.join(", ") || "Nothing"} />
          <Figure
            label="Last commit"
            value={snapshots[0] ? <When time={snapshots[0].time} /> : "None"}
            note={snapshots[0]?.operation}
          />
        </Figures>
      )}
      <Paper withBorder radius="md">
        <Tabs
          value={tabs.some((tab) => tab.value === wanted) ? wanted : "columns"}
          onChange={setTab}
          keepMounted={false}
        >
          <Tabs.List>
            {tabs.map(({ value, name, size }) => (
              <Tabs.Tab
                key={value}
                value={value}
                py="sm"
                rightSection={size !== undefined && <Note>{count(size)}</Note>}
              >
                {name}
              </Tabs.Tab>
            ))}
          </Tabs.List>
          {tabs.map(({ value, content }) => (
            <Tabs.Panel key={value} value={value}>
              {content}
            </Tabs.Panel>
          ))}
        </Tabs>
      </Paper>
    </>
  );
}

function Sample({ name }: { name: string }) {
  const sample = useQuery({
    ...costly,
    queryKey: ["sample", name],
    queryFn: ({ signal }) => runStatement(firstRows(name), signal),
  });
  return (
    <Box h={520}>
      <Loaded query={sample}>{({ columns, rows }) => <ResultGrid columns={columns} rows={rows} />}</Loaded>
    </Box>
  );
}

function Snapshots({ dataset }: { dataset: Dataset }) {
  return (
    <DataTable
      label="Snapshots"
      rows={dataset.snapshots}
      rowKey={(snapshot) => snapshot.id}
      pageSize={20}
      empty={<Empty icon={Camera} title="Nothing has been written to it yet" />}
      columns={[
        { title: "Committed", cell: (s) => <When time={s.time} /> },
        {
          title: "Snapshot",
          fill: true,
          cell: (s) => (
            <Group gap="xs">
              <Anchor
                component={Link}
                title="Query the table as it was"
                to={paths.workbench(firstRows(`${dataset.sql_name} AT (VERSION => ${s.id})`))}
              >
                <Mono>{s.id}</Mono>
              </Anchor>
              {s.current && <Badge color="teal">current</Badge>}
            </Group>
          ),
        },
        { title: "Operation", cell: (s) => s.operation },
        { title: "Rows added", numeric: true, cell: (s) => count(s.added_rows) },
        { title: "Rows deleted", numeric: true, cell: (s) => count(s.deleted_rows) },
        { title: "Total", numeric: true, cell: (s) => (s.total_rows === undefined ? "–" : count(s.total_rows)) },
      ]}
    />
  );
}
