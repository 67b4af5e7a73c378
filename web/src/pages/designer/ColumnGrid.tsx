import { Checkbox, Group, MultiSelect, NativeSelect, Text } from "@mantine/core";

import { DataTable, type TableColumn } from "../../components/DataTable";
import { Note } from "../../components/Page";
import { ColumnName } from "../../sql/ColumnName";
import type { Column } from "../../sql/types";
import { grainsFor, measuresFor, ticksOf, type Design, type Ticks } from "./design";

interface Props {
  columns: Column[];
  design: Design;
  onChange: (design: Design) => void;
}

/** A row for each column of a table, with a tick for each part that it can play. */
export function ColumnGrid({ columns, design, onChange }: Props) {
  const grouped = design.kind === "aggregation";
  const role = grouped ? "Dimension" : "Display";
  const tick = (name: string, change: Partial<Ticks>) =>
    onChange({ ...design, ticks: new Map(design.ticks).set(name, { ...ticksOf(design, name), ...change }) });

  const kept: TableColumn<Column> = {
    title: role,
    cell: ({ name, type }) => {
      const { kept, grain } = ticksOf(design, name);
      const grains = grouped && kept ? grainsFor(type) : [];
      return (
        <Group gap="xs" wrap="nowrap" h={30} w={grouped ? 112 : undefined}>
          <Checkbox
            size="xs"
            aria-label={`${role} ${name}`}
            checked={kept}
            onChange={() => tick(name, { kept: !kept })}
          />
          {grains.length > 0 && (
            <NativeSelect
              size="xs"
              aria-label={`Grain of ${name}`}
              data={grains}
              value={grain}
              onChange={(event) => tick(name, { grain: event.currentTarget.value })}
            />
          )}
        </Group>
      );
    },
  };

  const measures: TableColumn<Column> = {
    title: "Measures",
    cell: ({ name, type }) => {
      const chosen = ticksOf(design, name).measures;
      const offered = measuresFor(type);
      return (
        <Group gap="xs" wrap="nowrap" w={200}>
          <Checkbox
            size="xs"
            aria-label={`Measure ${name}`}
            checked={chosen.length > 0}
            onChange={() =>
              tick(name, { measures: chosen.length > 0 ? [] : offered.includes("sum") ? ["sum", "count"] : ["count"] })
            }
          />
          {chosen.length > 0 && (
            <MultiSelect
              size="xs"
              flex={1}
              aria-label={`Functions of ${name}`}
              data={offered}
              value={chosen}
              onChange={(value) => tick(name, { measures: value })}
            />
          )}
        </Group>
      );
    },
  };

  const layout = (title: string, list: "sort" | "partition"): TableColumn<Column> => ({
    title,
    cell: ({ name }) => {
      const ticked = design[list].filter((other) => ticksOf(design, other).kept);
      const place = ticked.indexOf(name) + 1;
      return (
        <Group gap={6} wrap="nowrap">
          <Checkbox
            size="xs"
            aria-label={`${title} by ${name}`}
            disabled={!ticksOf(design, name).kept}
            checked={place > 0}
            onChange={() =>
              onChange({ ...design, [list]: place > 0 ? ticked.filter((other) => other !== name) : [...ticked, name] })
            }
          />
          {place > 0 && ticked.length > 1 && <Note>{place}</Note>}
        </Group>
      );
    },
  });

  return (
    <DataTable
      label="Columns"
      rows={columns}
      rowKey={(column) => column.name}
      empty={
        <Text c="dimmed" p="md">
          No column has that name.
        </Text>
      }
      columns={[
        { title: "Column", fill: true, cell: (column) => <ColumnName {...column} /> },
        kept,
        ...(grouped ? [measures] : []),
        layout("Sort", "sort"),
        layout("Partition", "partition"),
      ]}
    />
  );
}
