import { Badge, Group, Text } from "@mantine/core";
import { CircleCheck } from "lucide-react";
import type { ReactNode } from "react";

import { api, type Schemas } from "../../api/client";
import { useLedger } from "../../api/ledger";
import { DataTable } from "../../components/DataTable";
import { ReflectionLink } from "../../components/links";
import { Panel } from "../../components/Page";
import { Loaded } from "../../components/states";
import { sentence } from "../../lib/format";
import { StatusBadge } from "../reflections/status";

interface Item {
  key: string;
  subject: ReactNode;
  badge: ReactNode;
  reason: string;
}

/** Catalogs that are down, then reflections that are unwell, then those that do not pay. */
export function Attention({ unwell }: { unwell: Schemas["Attention"][] }) {
  const status = api.useQuery("get", "/api/v1/status", {}, { refetchInterval: 15_000 });
  const ledger = useLedger();
  const catalogs = status.data?.catalogs ?? [];
  const accounts = ledger.data?.reflections ?? [];
  const awaited = [status, ledger].find((query) => query.isEnabled && query.data === undefined);
  const items: Item[] = [
    ...catalogs
      .filter((catalog) => !catalog.healthy)
      .map(({ name, error = "" }) => ({
        key: `catalog ${name}`,
        subject: `Catalog ${name}`,
        badge: <Badge color="red">Down</Badge>,
        reason: error,
      })),
    ...unwell.map(({ reflection, status, cause }) => ({
      key: `${status} ${reflection}`,
      subject: <ReflectionLink name={reflection} />,
      badge: <StatusBadge status={status} />,
      reason: cause,
    })),
    ...accounts.flatMap(({ name, flags }) =>
      flags.map(({ kind, reason }) => ({
        key: `${kind} ${name}`,
        subject: <ReflectionLink name={name} />,
        badge: <Badge color="yellow">{sentence(kind)}</Badge>,
        reason,
      })),
    ),
  ];
  return (
    <Panel title="Needs attention" flush>
      <DataTable
        label="Needs attention"
        rows={items}
        rowKey={(item) => item.key}
        pageSize={5}
        empty={
          awaited ? (
            <Loaded<unknown> query={awaited}>{() => null}</Loaded>
          ) : (
            <Group p="md" gap="xs">
              <CircleCheck size={16} color="var(--code-string)" />
              <Text c="dimmed">Nothing needs attention.</Text>
            </Group>
          )
        }
        columns={[
          { title: "What", cell: (item) => item.subject },
          { title: "State", cell: (item) => item.badge },
          { title: "Why", fill: true, cell: (item) => sentence(item.reason) },
        ]}
      />
    </Panel>
  );
}
