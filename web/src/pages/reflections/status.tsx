import { Badge, Box, Tooltip } from "@mantine/core";

import type { Schemas } from "../../api/client";
import { When } from "../../components/When";
import { duration, sentence } from "../../lib/format";

export type Reflection = Schemas["Reflection"];

export const statuses: Record<Reflection["status"], { color: string; meaning: string }> = {
  current: { color: "teal", meaning: "It has taken in every commit." },
  behind: { color: "ice", meaning: "It still serves queries: newer commits are added at query time." },
  building: { color: "ice", meaning: "Its first build has not finished." },
  outdated: { color: "orange", meaning: "It serves no queries until it is rebuilt." },
  failing: { color: "red", meaning: "Its last refresh failed, and will be tried again." },
  invalid: { color: "red", meaning: "Its definition no longer fits its tables." },
  unreachable: { color: "red", meaning: "Its catalog or storage cannot be reached." },
  disabled: { color: "gray", meaning: "It is neither used nor refreshed." },
};

export function StatusBadge({ status }: { status: Reflection["status"] }) {
  const { color, meaning } = statuses[status];
  return (
    <Tooltip label={meaning}>
      <Badge color={color} flex="none" leftSection={<Box w={6} h={6} bdrs="xl" bg="currentColor" />}>
        {sentence(status)}
      </Badge>
    </Tooltip>
  );
}

export function ModeBadge({ mode }: { mode: Schemas["RefreshRecord"]["mode"] }) {
  return <Badge color={{ incremental: "teal", full: "orange", none: "gray" }[mode]}>{mode}</Badge>;
}

export function freshness({ status, lag_seconds, refreshed }: Reflection): string {
  if (status === "current") return "Up to date";
  if (lag_seconds > 0 || status === "behind") return `${duration(lag_seconds * 1000)} behind`;
  return refreshed ? "Not kept up" : "Not built";
}

/** When it will refresh next or, if nothing is due, when it last did. */
export function Schedule({ reflection: { job, waiting, next_refresh, refreshed } }: { reflection: Reflection }) {
  if (job) return `${sentence(job.stage)}, ${Math.floor(job.progress * 100)}%`;
  if (waiting) return `Waiting for ${waiting}`;
  if (next_refresh)
    return (
      <>
        Next refresh <When time={next_refresh} />
      </>
    );
  return (
    refreshed && (
      <>
        Refreshed <When time={refreshed} />
      </>
    )
  );
}
