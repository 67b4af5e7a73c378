import { Badge, Button, SimpleGrid, Text, Title } from "@mantine/core";
import { Layers, Square, SquareTerminal } from "lucide-react";
import { Link, useParams } from "react-router";

import { costly } from "../../api/cache";
import { api, type Schemas } from "../../api/client";
import { useSession } from "../../app/session";
import { EngineNote } from "../../components/AccelerationBadge";
import { confirm } from "../../components/confirm";
import { DataTable } from "../../components/DataTable";
import { Figure, Figures } from "../../components/Figures";
import { ReflectionLink } from "../../components/links";
import { Note, Page, Panel } from "../../components/Page";
import { Empty, Failure, Loaded } from "../../components/states";
import { count, duration, sentence, timestamp } from "../../lib/format";
import { paths } from "../../lib/paths";
import { SqlBlock } from "../../sql/SqlText";
import { Proposals } from "../advisor/Proposals";
import { isActive, QueryOutcome } from "./QueryTable";

type Profiled = Schemas["Profiled"];

const verdicts = {
  chosen: <Badge color="teal">Used</Badge>,
  matched: <Badge color="ice">Matches, not used</Badge>,
  considered: <Badge color="gray">Does not match</Badge>,
};

export function Component() {
  const params = { path: { id: useParams().id ?? "" } };
  const profile = api.useQuery(
    "get",
    "/api/v1/queries/{id}",
    { params },
    { refetchInterval: ({ state }) => (state.data && isActive(state.data) ? 1000 : false) },
  );
  const cancel = api.useMutation("post", "/api/v1/queries/{id}/cancel", {
    meta: { failure: "The statement was not stopped" },
  });
  const askToStop = () =>
    confirm("Stop this statement?", "Whoever sent it gets an error.", "Stop it", () => cancel.mutate({ params }));
  const query = profile.data;
  return (
    <Page
      title="Profile"
      parent={{ label: "Queries", to: "/queries" }}
      badges={query && <QueryOutcome query={query} />}
      description={query && `Sent by ${query.user} over ${query.protocol} at ${timestamp(query.started)}`}
      actions={
        <>
          {query && isActive(query) && (
            <Button color="red" leftSection={<Square size={12} fill="currentColor" />} onClick={askToStop}>
              Stop
            </Button>
          )}
          {query && !query.clipped && (
            <Button
              component={Link}
              to={paths.workbench(query.sql)}
              variant="default"
              leftSection={<SquareTerminal size={14} />}
            >
              Open in SQL
            </Button>
          )}
        </>
      }
    >
      <Loaded query={profile}>{(data) => <Details query={data} />}</Loaded>
    </Page>
  );
}

function Details({ query }: { query: Profiled }) {
  const { isAdmin } = useSession();
  const { elapsed_ms, queued_ms, planning_ms, profile } = query;
  const answered = query.kind === "query" && query.state === "succeeded";
  const missed = answered && query.reflections.length === 0 && !query.base_only;
  return (
    <>
      {query.error && <Failure title={query.error_code} message={query.error} />}
      <Figures>
        <Figure label="Total time" value={duration(elapsed_ms)} />
        <Figure label="Queued" value={duration(queued_ms)} />
        <Figure label="Planning" value={duration(planning_ms)} />
        <Figure label="Running and sending" value={duration(Math.max(elapsed_ms - queued_ms - planning_ms, 0))} />
        <Figure label="Rows" value={count(query.rows)} />
      </Figures>
      <EngineNote engine={query.engine} reason={profile?.engine_reason} />
      {answered && <Verdicts query={query} />}
      <SimpleGrid cols={{ base: 1, md: profile?.rewritten_sql ? 2 : 1 }}>
        <Panel title="Original SQL" aside={query.clipped && "Only its start was kept"}>
          <SqlBlock sql={query.sql} />
        </Panel>
        {profile?.rewritten_sql && (
          <Panel
            title="Rewritten SQL"
            aside={profile.topped_up.length > 0 && `Newer commits were added to ${profile.topped_up.join(", ")}`}
          >
            <SqlBlock sql={profile.rewritten_sql} />
          </Panel>
        )}
      </SimpleGrid>
      {missed && isAdmin && !query.clipped && <Offer sql={query.sql} />}
    </>
  );
}

function whyNoVerdicts({ base_only, cached, profile }: Profiled): string {
  if (base_only) return "Its sender switched reflections off.";
  if (cached) return "The result cache answered.";
  return profile ? "No reflection is defined on the tables that it reads." : "No verdicts were kept for this query.";
}

function Verdicts({ query }: { query: Profiled }) {
  return (
    <Panel title="Reflections considered" flush>
      <DataTable
        label="Verdicts"
        rows={query.profile?.verdicts ?? []}
        rowKey={(verdict) => verdict.reflection}
        pageSize={10}
        empty={<Empty icon={Layers} title={whyNoVerdicts(query)} />}
        columns={[
          { title: "Reflection", cell: (v) => <ReflectionLink name={v.reflection} /> },
          { title: "Verdict", cell: (v) => verdicts[v.verdict] },
          { title: "Why", fill: true, cell: (v) => <Text title={v.code}>{sentence(v.reason)}</Text> },
        ]}
      />
    </Panel>
  );
}

function Offer({ sql }: { sql: string }) {
  const advice = api.useQuery("post", "/api/v1/advisor/query", { body: { sql } }, costly);
  return (
    <>
      <Title order={2} mt="xs">
        What would have served it
      </Title>
      <Loaded query={advice}>
        {(data) =>
          data.recommendations.length + data.near_misses.length > 0 ? (
            <Proposals advice={data} />
          ) : (
            <Note>{sentence(data.message)}</Note>
          )
        }
      </Loaded>
    </>
  );
}
