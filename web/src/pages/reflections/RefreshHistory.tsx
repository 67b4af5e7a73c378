import { Badge, Group, Text } from "@mantine/core";
import { RefreshCw } from "lucide-react";

import { live } from "../../api/cache";
import { api } from "../../api/client";
import { EngineBadge, EngineNote } from "../../components/AccelerationBadge";
import { DataTable } from "../../components/DataTable";
import { Panel } from "../../components/Page";
import { Empty, Loaded } from "../../components/states";
import { When } from "../../components/When";
import { bytes, count, duration, sentence } from "../../lib/format";
import { ModeBadge } from "./status";

export function RefreshHistory({ name }: { name: string }) {
  const refreshes = api.useQuery("get", "/api/v1/refreshes", { params: { query: { reflection: name } } }, live);
  return (
    <Panel title="Refresh history" flush>
      <Loaded query={refreshes}>
        {(records) => (
          <DataTable
            label="Refreshes"
            rows={records}
            rowKey={(record) => record.started}
            pageSize={10}
            empty={<Empty icon={RefreshCw} title="No refresh has finished yet" />}
            columns={[
              { title: "Started", cell: (r) => <When time={r.started} /> },
              {
                title: "Mode",
                cell: (r) => (
                  <Group gap={4} wrap="nowrap" w="max-content">
                    {r.error ? <Badge color="red">failed</Badge> : <ModeBadge mode={r.mode} />}
                    <EngineBadge engine={r.engine} />
                  </Group>
                ),
              },
              {
                title: "Why",
                fill: true,
                cell: (r) => (
                  <>
                    <Text c={r.error ? "red" : undefined}>{sentence(r.error ?? r.reason)}</Text>
                    <EngineNote engine={r.engine} reason={r.engine_reason} />
                  </>
                ),
              },
              { title: "Source rows", numeric: true, cell: (r) => count(r.source_rows) },
              { title: "Rows written", numeric: true, cell: (r) => count(r.rows_written) },
              { title: "Written", numeric: true, cell: (r) => bytes(r.bytes_written) },
              { title: "Took", numeric: true, cell: (r) => duration(r.elapsed_ms) },
            ]}
          />
        )}
      </Loaded>
    </Panel>
  );
}
