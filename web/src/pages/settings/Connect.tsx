import { Tabs } from "@mantine/core";

import { CodeBlock } from "../../components/CodeBlock";
import { Panel } from "../../components/Page";

function snippets(flightUrl: string | undefined): Record<string, string> {
  const overRest = {
    Shell: `iceblink sql --url ${location.origin} "SELECT 42"`,
    curl: `curl -sS ${location.origin}/api/v1/query \\
  -H "Authorization: Bearer $ICEBLINK_TOKEN" \\
  -d '{"sql": "SELECT 42"}'`,
  };
  const [, scheme, port] = /^(.+):\/\/.*:(\d+)$/.exec(flightUrl ?? "") ?? [];
  if (!scheme || !port) return overRest;
  // The server knows the address that it listens on, but not the name that it is reached by.
  const address = `${location.hostname}:${port}`;
  return {
    ...overRest,
    Python: `import os
from adbc_driver_flightsql import dbapi

header = {"adbc.flight.sql.authorization_header": "Bearer " + os.environ["ICEBLINK_TOKEN"]}
with dbapi.connect("${scheme}://${address}", db_kwargs=header, autocommit=True) as db, db.cursor() as cursor:
    cursor.execute("SELECT 42")
    print(cursor.fetch_arrow_table())`,
    JDBC: `jdbc:arrow-flight-sql://${address}/?useEncryption=${String(scheme.endsWith("tls"))}&token=YOUR_TOKEN`,
  };
}

export function Connect({ flightUrl }: { flightUrl: string | undefined }) {
  const all = Object.entries(snippets(flightUrl));
  return (
    <Panel title="Connect" aside="Put a token in ICEBLINK_TOKEN first" flush>
      <Tabs defaultValue={all[0]?.[0]}>
        <Tabs.List>
          {all.map(([name]) => (
            <Tabs.Tab key={name} value={name}>
              {name}
            </Tabs.Tab>
          ))}
        </Tabs.List>
        {all.map(([name, code]) => (
          <Tabs.Panel key={name} value={name} p="md">
            <CodeBlock code={code} />
          </Tabs.Panel>
        ))}
      </Tabs>
    </Panel>
  );
}
