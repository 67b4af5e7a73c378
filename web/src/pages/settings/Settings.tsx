import { Badge, Text } from "@mantine/core";

import { api, type Schemas } from "../../api/client";
import { useSession } from "../../app/session";
import { DataTable } from "../../components/DataTable";
import { Page, Panel } from "../../components/Page";
import { Loaded } from "../../components/states";
import { duration, sentence } from "../../lib/format";
import { Connect } from "./Connect";
import { Tokens } from "./Tokens";

export function Component() {
  const { isAdmin } = useSession();
  const status = api.useQuery("get", "/api/v1/status", {}, { refetchInterval: 10_000 });
  return (
    <Page title="Settings" description={status.data && `Iceblink ${status.data.version}`}>
      {isAdmin && <Tokens />}
      <Loaded query={status}>
        {({ catalogs, flight_url }) => (
          <>
            <Catalogs catalogs={catalogs} />
            <Connect flightUrl={flight_url} />
          </>
        )}
      </Loaded>
    </Page>
  );
}

function Catalogs({ catalogs }: { catalogs: Schemas["CatalogHealth"][] }) {
  return (
    <Panel title="Catalogs" aside="Set in the server’s config file" flush>
      <DataTable
        label="Catalogs"
        rows={catalogs}
        rowKey={(catalog) => catalog.name}
        columns={[
          {
            title: "Name",
            cell: (c) => (
              <Text fw={550} miw={140}>
                {c.name}
              </Text>
            ),
          },
          {
            title: "Health",
            fill: true,
            cell: (c) =>
              c.healthy ? <Badge color="teal">Healthy</Badge> : <Text c="red">{sentence(c.error ?? "down")}</Text>,
          },
          { title: "Type", cell: (c) => c.type },
          { title: "Tables", cell: (c) => (c.writable ? "Writable" : "Read-only") },
          { title: "Answers in", numeric: true, cell: (c) => duration(c.latency_ms) },
        ]}
      />
    </Panel>
  );
}
