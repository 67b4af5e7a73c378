import { Badge, Box, Button, Group, Paper, Stack, Text, Title } from "@mantine/core";
import { useMutation } from "@tanstack/react-query";
import { Check } from "lucide-react";
import { Link } from "react-router";

import { announce } from "../../api/cache";
import type { Schemas } from "../../api/client";
import { runStatement } from "../../api/statement";
import { confirm } from "../../components/confirm";
import { Note } from "../../components/Page";
import { bytes, count, duration, plural, sentence } from "../../lib/format";
import { paths } from "../../lib/paths";
import { SqlBlock } from "../../sql/SqlText";
import { HelpedQueries } from "./HelpedQueries";

/** A card for each reflection that the advisor would create or extend. */
export function Proposals({ advice }: { advice: Schemas["Advice"] }) {
  const all = [
    ...advice.recommendations.map((one) => ({ name: one.name, kind: one.kind, reason: one.reason, proposal: one })),
    ...advice.near_misses.map((one) => ({
      name: one.reflection,
      kind: "near miss",
      reason: one.message,
      proposal: one,
    })),
  ];
  // Those that only anticipate queries go last.
  const ordered = all.toSorted((a, b) => Number(a.proposal.runs === 0) - Number(b.proposal.runs === 0));
  return (
    <Stack>
      {ordered.map((one, i) => (
        <Proposal key={one.proposal.sql} {...one} open={i === 0} />
      ))}
    </Stack>
  );
}

interface ProposalProps {
  name: string;
  kind: string;
  reason: string;
  proposal: Schemas["Recommendation"] | Schemas["NearMiss"];
  open?: boolean;
}

function Proposal({ name, kind, reason, proposal, open }: ProposalProps) {
  const isNew = "build_ms" in proposal;
  const accept = useMutation({
    mutationFn: () => runStatement(proposal.sql),
    onSuccess: () => announce(`${name} is built`),
    meta: { failure: `${name} could not be built` },
  });
  const replace = () =>
    confirm(`Replace ${name}?`, "It gets the definition shown, and is built anew.", "Replace", () => accept.mutate());
  const facts = [
    ...(proposal.runs === 0
      ? []
      : [
          ["Would have saved", `~${duration(proposal.saved_ms)}`],
          ["Runs served", count(proposal.runs)],
        ]),
    [`Size, at ~${plural(proposal.estimated_rows, "row")}`, `~${bytes(proposal.estimated_bytes)}`],
    ...(isNew
      ? [["To build, and to refresh", `~${duration(proposal.build_ms)} + ${duration(proposal.refresh_ms)}`]]
      : []),
  ];

  return (
    <Paper component="article" aria-label={name} withBorder radius="md">
      <Group p="md" pb={0} align="flex-start">
        <Box flex="1 1 240px" miw={0}>
          <Group gap="xs" mb={2}>
            <Title order={2} style={{ overflowWrap: "anywhere" }}>
              {name}
            </Title>
            <Badge color={isNew ? "ice" : "orange"}>{kind}</Badge>
            {proposal.runs === 0 && <Badge color="gray">for queries not seen yet</Badge>}
          </Group>
          <Text c="dimmed">{sentence(reason)}</Text>
        </Box>
        {accept.isSuccess ? (
          <Button
            component={Link}
            to={paths.reflection(name)}
            variant="light"
            color="teal"
            leftSection={<Check size={14} />}
          >
            Built: open it
          </Button>
        ) : (
          <Group gap="xs">
            <Button component={Link} to={paths.workbench(proposal.sql)} variant="default">
              Edit as SQL
            </Button>
            <Button loading={accept.isPending} onClick={isNew ? () => accept.mutate() : replace}>
              {isNew ? "Create" : "Extend"}
            </Button>
          </Group>
        )}
      </Group>
      <Group p="md" gap="sm" align="flex-start">
        {facts.map(([label, value]) => (
          <Box key={label} flex="0 1 180px">
            <Note>{label}</Note>
            <Text size="lg" fw={600}>
              {value}
            </Text>
          </Box>
        ))}
      </Group>
      <Box component="details" open={open} style={{ borderTop: "var(--border)" }}>
        <Text component="summary" c="dimmed" px="md" py="xs" style={{ cursor: "pointer" }}>
          Its SQL, and the queries that it would serve
        </Text>
        <Box px="md">
          <SqlBlock sql={proposal.sql} />
        </Box>
        <HelpedQueries queries={proposal.queries} />
      </Box>
    </Paper>
  );
}
