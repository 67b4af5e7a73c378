import { Group, Paper, Text } from "@mantine/core";
import type { ReactNode } from "react";

import { Note } from "./Page";

export function Figures({ children }: { children: ReactNode }) {
  return <Group align="stretch">{children}</Group>;
}

interface FigureProps {
  label: string;
  value: ReactNode;
  note?: ReactNode;
}

/** A headline number. */
export function Figure({ label, value, note }: FigureProps) {
  return (
    <Paper role="group" aria-label={label} withBorder radius="md" px="md" py="sm" flex="1 1 160px" miw={0}>
      <Note>{label}</Note>
      <Text component="div" fz={24} fw={600} lh={1.45} lts={-0.4} truncate>
        {value}
      </Text>
      <Note>{note}</Note>
    </Paper>
  );
}
