import { Grid, Group, Loader, Paper, Stack, Text } from "@mantine/core";
import { PencilRuler } from "lucide-react";
import type { ReactNode } from "react";

import type { Schemas } from "../../api/client";
import { DataTable } from "../../components/DataTable";
import { Note, Panel } from "../../components/Page";
import { Empty, Failure, Loaded, Loading } from "../../components/states";
import { bytes, count, duration, percent, plural, sentence } from "../../lib/format";
import { SqlBlock } from "../../sql/SqlText";
import { HelpedQueries } from "../advisor/HelpedQueries";
import { ModeBadge } from "../reflections/status";
import type { DraftCheck } from "./useDraftCheck";

/** A form beside what its reflection would be. */
export function DesignerLayout({ sql, check, children }: { sql: string; check: DraftCheck; children: ReactNode }) {
  return (
    <Grid>
      <Grid.Col span={{ base: 12, lg: 7.2 }}>
        <Stack>{children}</Stack>
      </Grid.Col>
      <Grid.Col span={{ base: 12, lg: 4.8 }}>
        {sql.trim() === "" ? (
          <Paper withBorder radius="md">
            <Empty icon={PencilRuler} title="The preview appears here">
              Before you save, it shows the SQL, the size, how the reflection will refresh, and which recent queries it
              would serve.
            </Empty>
          </Paper>
        ) : (
          <Preview check={check} />
        )}
      </Grid.Col>
    </Grid>
  );
}

function Preview({ check: { validation, estimate, isBusy } }: { check: DraftCheck }) {
  if (validation.error) return <Failure title="This cannot be a reflection yet" message={validation.error.message} />;
  if (!validation.data) return <Loading />;
  return (
    <Stack>
      <Panel title="Preview" aside={isBusy && <Loader size={14} aria-label="Updating" />}>
        <Stack gap="sm">
          <Loaded query={estimate}>{(data) => <Estimate estimate={data} />}</Loaded>
          <SqlBlock sql={validation.data.statement} />
        </Stack>
      </Panel>
      <Panel title="How it will refresh" flush>
        <DataTable
          label="Refresh after each kind of change"
          rows={validation.data.forecasts}
          rowKey={(forecast) => forecast.change}
          columns={[
            {
              title: "After",
              fill: true,
              cell: ({ change, reason }) => (
                <>
                  {sentence(change)}
                  <Note>{sentence(reason)}</Note>
                </>
              ),
            },
            { title: "Refresh", numeric: true, cell: ({ mode }) => <ModeBadge mode={mode} /> },
          ]}
        />
      </Panel>
      {estimate.data && (
        <Panel title="Recent queries that it would serve" flush>
          {estimate.data.queries.length > 0 ? (
            <HelpedQueries queries={estimate.data.queries} />
          ) : (
            <Text c="dimmed" p="md">
              None. To serve a query, it needs every column that the query filters or groups by.
            </Text>
          )}
        </Panel>
      )}
    </Stack>
  );
}

function Estimate({ estimate: e }: { estimate: Schemas["Preview"] }) {
  const facts = [
    [`~${plural(e.estimated_rows, "row")}`, `from ${count(e.source_rows)}`],
    [`~${bytes(e.estimated_bytes)}`, `${percent(e.estimated_bytes, e.source_bytes)} of source`],
    [`~${duration(e.saved_ms)}`, `saved on ${plural(e.runs, "run")}`],
  ];
  return (
    <Group justify="space-between" pr="md">
      {facts.map(([value, note]) => (
        <div key={note}>
          <Text size="lg" fw={600}>
            {value}
          </Text>
          <Note>{note}</Note>
        </div>
      ))}
    </Group>
  );
}
