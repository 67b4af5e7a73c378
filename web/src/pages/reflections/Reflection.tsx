import { Alert, Anchor, Badge, Button, DataList, Grid, Group, Paper, Progress, Stack, Text } from "@mantine/core";
import { useState } from "react";
import { Link, useNavigate, useParams } from "react-router";

import { api } from "../../api/client";
import { benefitWindow, useLedger } from "../../api/ledger";
import { useSession } from "../../app/session";
import { DataTable } from "../../components/DataTable";
import { Figure, Figures } from "../../components/Figures";
import { DatasetLink } from "../../components/links";
import { Mono, Note, Page, Panel } from "../../components/Page";
import { Failure, Loaded, Loading } from "../../components/states";
import { When } from "../../components/When";
import { bytes, count, duration, percent, plural, sentence, timestamp } from "../../lib/format";
import { paths } from "../../lib/paths";
import { SqlBlock } from "../../sql/SqlText";
import { NetBenefit, savedTime } from "../advisor/Ledger";
import { Actions } from "./Actions";
import { Lineage } from "./Lineage";
import { RefreshHistory } from "./RefreshHistory";
import { freshness, Schedule, StatusBadge, statuses, type Reflection } from "./status";

export function Component() {
  const { name = "" } = useParams();
  const { isAdmin } = useSession();
  const navigate = useNavigate();
  // Nothing may ask for a reflection that is going.
  const [dropping, setDropping] = useState(false);
  const query = api.useQuery(
    "get",
    "/api/v1/reflections/{name}",
    { params: { path: { name } } },
    { refetchInterval: 1000, enabled: !dropping },
  );
  const reflection = query.data;
  return (
    <Page
      title={name}
      parent={{ label: "Reflections", to: "/reflections" }}
      badges={
        reflection && (
          <>
            <StatusBadge status={reflection.status} />
            {reflection.kind && <Badge color="gray">{reflection.kind}</Badge>}
          </>
        )
      }
      actions={
        isAdmin &&
        reflection && (
          <Actions
            key={name}
            reflection={reflection}
            prominent
            onDropping={setDropping}
            onDropped={() => navigate("/reflections")}
          />
        )
      }
    >
      {dropping ? (
        <Loading />
      ) : (
        <Loaded query={query}>{(data) => <Details key={data.name} reflection={data} />}</Loaded>
      )}
    </Page>
  );
}

function Details({ reflection: r }: { reflection: Reflection }) {
  const account = useLedger(benefitWindow.value, r.name).data?.reflections.find(({ name }) => name === r.name);
  const attempts = r.failure
    ? `\n${plural(r.failure.attempts, "attempt has", "attempts have")} failed since ${timestamp(r.failure.since)}.`
    : "";
  return (
    <>
      {r.cause && <Failure title={statuses[r.status].meaning} message={r.cause + attempts} />}
      {account?.flags.map(({ kind, reason }) => (
        <Alert key={kind} color="yellow" py="xs" role="note">
          {sentence(reason)}
        </Alert>
      ))}
      <Figures>
        <Figure label="Freshness" value={freshness(r)} note={<Schedule reflection={r} />} />
        <Figure
          label="Size"
          value={bytes(r.bytes)}
          note={r.source_bytes > 0 && `${percent(r.bytes, r.source_bytes)} of its sources’ ${bytes(r.source_bytes)}`}
        />
        <Figure label="Rows" value={count(r.rows)} note={`From ${count(r.source_rows)}`} />
        {account && (
          <Figure
            label={`Benefit, ${benefitWindow.label}`}
            value={<NetBenefit ms={account.net_ms} />}
            note={`${savedTime(account)} saved, ${duration(account.refresh_ms)} refreshing`}
          />
        )}
      </Figures>
      {r.job && <Job name={r.name} job={r.job} />}
      <Grid>
        <Grid.Col span={{ base: 12, lg: 7 }}>
          <Stack>
            <Panel title="Lineage">
              <Lineage reflection={r} served={account?.queries} />
            </Panel>
            <Panel title="Snapshots" flush>
              <Sources reflection={r} />
            </Panel>
          </Stack>
        </Grid.Col>
        <Grid.Col span={{ base: 12, lg: 5 }}>
          <Definition reflection={r} />
        </Grid.Col>
      </Grid>
      <RefreshHistory name={r.name} />
    </>
  );
}

function Job({ name, job }: { name: string; job: NonNullable<Reflection["job"]> }) {
  const { isAdmin } = useSession();
  const cancel = api.useMutation("post", "/api/v1/reflections/{name}/cancel", {
    meta: { failure: "The refresh was not cancelled" },
  });
  return (
    <Paper withBorder radius="md" px="md" py="sm">
      <Group>
        <Text fw={550}>{sentence(job.stage)}</Text>
        <Progress flex={1} animated aria-label="Refresh progress" value={Math.max(job.progress * 100, 2)} />
        <Note>
          {Math.floor(job.progress * 100)}%, started <When time={job.started} />
        </Note>
        {isAdmin && (
          <Button
            variant="default"
            loading={cancel.isPending}
            onClick={() => cancel.mutate({ params: { path: { name } } })}
          >
            Cancel refresh
          </Button>
        )}
      </Group>
    </Paper>
  );
}

function Sources({ reflection }: { reflection: Reflection }) {
  return (
    <DataTable
      label="Snapshots of the sources"
      rows={reflection.sources}
      rowKey={(source) => source.sql_name}
      empty={
        <Text c="dimmed" p="md">
          Its tables cannot be read.
        </Text>
      }
      columns={[
        { title: "Table", fill: true, cell: (s) => <DatasetLink name={s.sql_name} /> },
        { title: "Reflected", cell: (s) => <Mono>{s.reflected_snapshot ?? "none"}</Mono> },
        {
          title: "Current",
          cell: (s) => (s.fresh ? <Badge color="teal">The same</Badge> : <Mono>{s.current_snapshot ?? "none"}</Mono>),
        },
        { title: "Committed", numeric: true, cell: (s) => s.changed && <When time={s.changed} /> },
      ]}
    />
  );
}

function Definition({ reflection }: { reflection: Reflection }) {
  const facts = {
    refresh: "on change",
    ...reflection.options,
    storage: reflection.storage,
    created: timestamp(reflection.created),
  };
  const open = (
    <Anchor component={Link} to={paths.workbench(reflection.sql)}>
      Open in SQL
    </Anchor>
  );
  return (
    <Panel title="Definition" aside={open}>
      <SqlBlock sql={reflection.sql} />
      <DataList mt="md" gap={6} labelWidth={100}>
        {Object.entries(facts).map(([label, value]) => (
          <DataList.Item key={label}>
            <DataList.ItemLabel>{sentence(label.replaceAll("_", " "))}</DataList.ItemLabel>
            <DataList.ItemValue>
              <Mono>{value}</Mono>
            </DataList.ItemValue>
          </DataList.Item>
        ))}
      </DataList>
    </Panel>
  );
}
