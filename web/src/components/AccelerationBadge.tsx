import { Badge, Group } from "@mantine/core";
import { Zap } from "lucide-react";
import { Link } from "react-router";

import { duration } from "../lib/format";
import { paths } from "../lib/paths";
import { Note } from "./Page";

interface Props {
  reflections: string[];
  cached: boolean;
  staleness_ms?: number;
}

/** What answered a query. */
export function AccelerationBadge({ reflections, cached, staleness_ms }: Props) {
  return (
    <Group gap={4} w="max-content" maw={420}>
      {reflections.map((name) => (
        <Badge
          key={name}
          component={Link}
          to={paths.reflection(name)}
          color="teal"
          maw={260}
          aria-label={`Accelerated by ${name}`}
          title={`Accelerated by ${name}`}
          leftSection={<Zap size={11} fill="currentColor" />}
          style={{ cursor: "pointer" }}
        >
          {name}
        </Badge>
      ))}
      {cached && <Badge color="violet">Result cache</Badge>}
      {reflections.length === 0 && !cached && <Badge color="gray">Not accelerated</Badge>}
      {Boolean(staleness_ms) && <Badge color="yellow">Up to {duration(staleness_ms ?? 0)} old</Badge>}
    </Group>
  );
}

/** Marks work that the embedded engine did not do. */
export function EngineBadge({ engine }: { engine: string | undefined }) {
  return engine === "trino" && <Badge color="pink">Trino</Badge>;
}

/** Why an engine was chosen. A server that has only one gives no reason. */
export function EngineNote({ engine, reason }: { engine: string | undefined; reason: string | undefined }) {
  return reason && <Note>{`On ${engine === "trino" ? "Trino" : "DuckDB"}: ${reason}`}</Note>;
}
