import { Box, Button, Group, Progress, Text } from "@mantine/core";
import { useQuery } from "@tanstack/react-query";
import { useState } from "react";

import type { Schemas } from "../../api/client";
import { DataTable } from "../../components/DataTable";
import { Mono, Note } from "../../components/Page";
import { Failure } from "../../components/states";
import { compact, count, percent, plural } from "../../lib/format";
import { displayCell } from "../../results/values";
import { ColumnName } from "../../sql/ColumnName";
import type { Column } from "../../sql/types";
import { profileQuery, sampledRows } from "./profile";

export function Columns({ dataset }: { dataset: Schemas["DatasetDetail"] }) {
  // Even a few rows of a view may cost all its work, so its profile waits to be asked for.
  const [everyRow, setEveryRow] = useState(false);
  const enabled = !dataset.error && (everyRow || dataset.kind === "table");
  const { data, error, isFetching } = useQuery({
    ...profileQuery(dataset.sql_name, dataset.columns, everyRow),
    enabled,
  });
  const isPartial = !everyRow && data?.rows === sampledRows;

  const bound = (title: string, end: "min" | "max") => ({
    title,
    cell: ({ name, type }: Column) => {
      const value = data?.byName.get(name)?.[end] ?? null;
      return (
        <Text truncate maw={240} miw={120} title={value ?? undefined}>
          <Mono>{value !== null && displayCell(value, type)}</Mono>
        </Text>
      );
    },
  });

  return (
    <>
      <DataTable
        label="Columns"
        rows={dataset.columns}
        rowKey={(column) => column.name}
        columns={[
          { title: "Column", fill: true, cell: (column) => <ColumnName {...column} /> },
          {
            title: "Distinct values",
            cell: ({ name }) => {
              const distinct = data?.byName.get(name)?.distinct;
              return (
                <Group gap="xs" wrap="nowrap" w={170}>
                  {data && distinct !== undefined && (
                    <>
                      <Progress
                        w={100}
                        size="sm"
                        aria-hidden
                        value={(100 * Math.log1p(distinct)) / Math.log1p(data.rows || 1)}
                      />
                      ~{compact(distinct)}
                    </>
                  )}
                </Group>
              );
            },
          },
          {
            title: "Nulls",
            numeric: true,
            cell: ({ name }) => data && percent(data.byName.get(name)?.nulls ?? 0, data.rows),
          },
          bound("Least", "min"),
          bound("Greatest", "max"),
        ]}
      />
      <Box px="md" py="xs" style={{ borderTop: "var(--border)" }}>
        {error && <Failure title="The columns could not be profiled" message={error.message} />}
        <Group justify="space-between" mih={30}>
          <Note>
            {isFetching
              ? "Profiling…"
              : data &&
                `Profiled on ${isPartial ? `the first ${count(data.rows)} rows` : `all ${plural(data.rows, "row")}`}.`}
          </Note>
          {(isPartial || !enabled) && !dataset.error && (
            <Button variant="default" onClick={() => setEveryRow(true)}>
              Profile every row
            </Button>
          )}
        </Group>
      </Box>
    </>
  );
}
