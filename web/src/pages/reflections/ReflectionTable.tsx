import { Group, Text } from "@mantine/core";
import { Layers } from "lucide-react";

import { live } from "../../api/cache";
import { api } from "../../api/client";
import { benefitWindow, useLedger } from "../../api/ledger";
import { useSession } from "../../app/session";
import { DataTable, type TableColumn } from "../../components/DataTable";
import { ReflectionLink } from "../../components/links";
import { Note } from "../../components/Page";
import { Empty, Loaded } from "../../components/states";
import { bytes, count, percent, plural, sentence } from "../../lib/format";
import { Flags, NetBenefit } from "../advisor/Ledger";
import { Actions } from "./Actions";
import { freshness, Schedule, StatusBadge, type Reflection } from "./status";

const columns: TableColumn<Reflection>[] = [
  { title: "Status", sortBy: (r) => r.status, cell: (r) => <StatusBadge status={r.status} /> },
  {
    title: "Freshness",
    sortBy: (r) => r.lag_seconds,
    cell: (r) => (
      <>
        <Text w={170}>{freshness(r)}</Text>
        <Text w={170} size="xs" c="dimmed" truncate>
          <Schedule reflection={r} />
        </Text>
      </>
    ),
  },
  { title: "Rows", numeric: true, sortBy: (r) => r.rows, cell: (r) => count(r.rows) },
  {
    title: "Size",
    numeric: true,
    sortBy: (r) => r.bytes,
    cell: (r) => (
      <>
        {bytes(r.bytes)}
        <Note>{r.source_bytes > 0 && `${percent(r.bytes, r.source_bytes)} of source`}</Note>
      </>
    ),
  },
];

/** The reflections that pass a filter, kept up to date. */
export function ReflectionTable({ filter }: { filter: (reflection: Reflection) => boolean }) {
  const { isAdmin } = useSession();
  const reflections = api.useQuery("get", "/api/v1/reflections", {}, live);
  const accounts = new Map(useLedger().data?.reflections.map((account) => [account.name, account]));

  const name: TableColumn<Reflection> = {
    title: "Name",
    fill: true,
    sortBy: (r) => r.name,
    cell: (r) => (
      <>
        <Group gap="xs">
          <ReflectionLink name={r.name} />
          <Flags flags={accounts.get(r.name)?.flags ?? []} />
        </Group>
        <Note>
          {sentence(r.cause ?? `${r.kind ?? "reflection"} of ${r.sources.map((source) => source.name).join(", ")}`)}
        </Note>
      </>
    ),
  };
  const forAdmins: TableColumn<Reflection>[] = [
    {
      title: `Benefit, ${benefitWindow.label}`,
      numeric: true,
      sortBy: (r) => accounts.get(r.name)?.net_ms ?? 0,
      cell: (r) => {
        const account = accounts.get(r.name);
        return (
          account && (
            <>
              <NetBenefit ms={account.net_ms} />
              <Note>{plural(account.queries, "query", "queries")}</Note>
            </>
          )
        );
      },
    },
    { title: "Actions", numeric: true, cell: (r) => <Actions reflection={r} /> },
  ];

  return (
    <Loaded query={reflections}>
      {(all) => (
        <DataTable
          label="Reflections"
          rows={all.filter(filter)}
          rowKey={(r) => r.name}
          columns={[name, ...columns, ...(isAdmin ? forAdmins : [])]}
          empty={
            <Empty icon={Layers} title={all.length === 0 ? "No reflections yet" : "No reflections match"}>
              {all.length === 0 &&
                "A reflection is a precomputed result that Iceblink keeps current, and uses for queries that never name it."}
            </Empty>
          }
        />
      )}
    </Loaded>
  );
}
