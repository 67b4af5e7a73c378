import { Badge, Group, Text, Tooltip } from "@mantine/core";
import { Scale } from "lucide-react";

import type { Schemas } from "../../api/client";
import { benefitWindow, useLedger } from "../../api/ledger";
import { DataTable } from "../../components/DataTable";
import { ReflectionLink } from "../../components/links";
import { Panel } from "../../components/Page";
import { Empty, Loaded } from "../../components/states";
import { bytes, count, duration, sentence } from "../../lib/format";

/** Time saved, marked if any of it is an estimate. */
export const savedTime = ({ saved_ms, saved_estimated_ms }: Schemas["Figures"]) =>
  (saved_estimated_ms > 0 ? "~" : "") + duration(saved_ms);

export function NetBenefit({ ms }: { ms: number }) {
  return (
    <Text span inherit c={ms > 0 ? "var(--code-string)" : "dimmed"}>
      {ms > 0 && "+"}
      {duration(ms)}
    </Text>
  );
}

export function Flags({ flags }: { flags: Schemas["Flag"][] }) {
  return flags.map(({ kind, reason }) => (
    <Tooltip key={kind} label={sentence(reason)} multiline maw={320}>
      <Badge color="yellow" tabIndex={0}>
        {kind}
      </Badge>
    </Tooltip>
  ));
}

export function Ledger() {
  return (
    <Panel title="Does each reflection pay?" aside={`Last ${benefitWindow.label}; ~ marks an estimate`} flush>
      <Loaded query={useLedger()}>
        {({ reflections }) => (
          <DataTable
            label="Ledger"
            rows={reflections}
            rowKey={(account) => account.name}
            pageSize={15}
            empty={
              <Empty icon={Scale} title="No reflections to weigh">
                A reflection pays when the query time that it saves exceeds its refreshes and storage.
              </Empty>
            }
            columns={[
              {
                title: "Reflection",
                fill: true,
                sortBy: (a) => a.name,
                cell: (a) => (
                  <Group gap="xs">
                    <ReflectionLink name={a.name} />
                    {a.autopilot && <Badge color="violet">autopilot</Badge>}
                    <Flags flags={a.flags} />
                  </Group>
                ),
              },
              { title: "Served", numeric: true, sortBy: (a) => a.queries, cell: (a) => count(a.queries) },
              { title: "Saved", numeric: true, sortBy: (a) => a.saved_ms, cell: savedTime },
              { title: "Refreshing", numeric: true, sortBy: (a) => a.refresh_ms, cell: (a) => duration(a.refresh_ms) },
              { title: "Stored", numeric: true, sortBy: (a) => a.bytes, cell: (a) => bytes(a.bytes) },
              { title: "Net", numeric: true, sortBy: (a) => a.net_ms, cell: (a) => <NetBenefit ms={a.net_ms} /> },
            ]}
          />
        )}
      </Loaded>
    </Panel>
  );
}
