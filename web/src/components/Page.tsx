import { Anchor, Box, Group, Paper, Stack, Text, Title } from "@mantine/core";
import { ChevronRight } from "lucide-react";
import type { ReactNode } from "react";
import { Link } from "react-router";

import classes from "./components.module.css";

interface PageProps {
  title: string;
  parent?: { label: string; to: string };
  badges?: ReactNode;
  description?: ReactNode;
  actions?: ReactNode;
  children: ReactNode;
}

export function Page({ title, parent, badges, description, actions, children }: PageProps) {
  return (
    <Stack className={classes.page}>
      <title>{`${title} · Iceblink`}</title>
      <Group justify="space-between" align="flex-start" mb={4}>
        <Box flex="1 1 320px" miw={0}>
          <Group gap={8}>
            {parent && (
              <>
                <Anchor component={Link} to={parent.to} c="dimmed" fz="h1" fw={500}>
                  {parent.label}
                </Anchor>
                <ChevronRight size={18} color="var(--dimmed)" />
              </>
            )}
            <Title style={{ overflowWrap: "anywhere" }}>{title}</Title>
            {badges}
          </Group>
          {description && (
            <Text c="dimmed" mt={4}>
              {description}
            </Text>
          )}
        </Box>
        <Group gap="xs">{actions}</Group>
      </Group>
      {children}
    </Stack>
  );
}

interface PanelProps {
  title: string;
  aside?: ReactNode;
  /** For a table, which brings its own padding. */
  flush?: boolean;
  children: ReactNode;
}

export function Panel({ title, aside, flush = false, children }: PanelProps) {
  return (
    <Paper component="section" aria-label={title} withBorder radius="md" miw={0}>
      <Group className={classes.panelHead} justify="space-between" gap="xs">
        <Title order={2}>{title}</Title>
        {typeof aside === "string" ? (
          <Text size="xs" c="dimmed">
            {aside}
          </Text>
        ) : (
          aside
        )}
      </Group>
      <Box p={flush ? 0 : "md"}>{children}</Box>
    </Paper>
  );
}

export function Mono({ children }: { children: ReactNode }) {
  return <span className={classes.mono}>{children}</span>;
}

/** A second, quieter line under a value. */
export function Note({ children }: { children: ReactNode }) {
  return (
    <Text size="xs" c="dimmed" style={{ overflowWrap: "anywhere" }}>
      {children}
    </Text>
  );
}
