import { BarChart, LineChart } from "@mantine/charts";
import { Group, NativeSelect, SegmentedControl, Stack } from "@mantine/core";
import { ChartColumn } from "lucide-react";
import { useMemo, useState } from "react";

import { Note } from "../components/Page";
import { Empty } from "../components/states";
import { compact, count, plural } from "../lib/format";
import { familyOf, type Column } from "../sql/types";
import { chartData, guessAxes, maxPoints, maxSeries, type Axes } from "./chartData";
import type { Cell } from "./values";

const colors = ["ice.5", "teal.5", "orange.5", "violet.4", "pink.5", "yellow.5", "cyan.4", "lime.6"];

interface Props {
  columns: Column[];
  rows: Cell[][];
}

export function QuickChart({ columns, rows }: Props) {
  const guess = guessAxes(columns);
  if (!guess || rows.length === 0) {
    return (
      <Empty icon={ChartColumn} title="Nothing to chart">
        A chart needs rows with a column of numbers.
      </Empty>
    );
  }
  return <Chart columns={columns} rows={rows} guess={guess} />;
}

function Chart({ columns, rows, guess }: Props & { guess: Axes }) {
  const [axes, setAxes] = useState(guess);
  const [shape, setShape] = useState(familyOf(columns[guess.x]?.type ?? "") === "time" ? "Line" : "Bar");
  const { points, series, omitted, summed } = useMemo(() => chartData(columns, rows, axes), [columns, rows, axes]);

  const options = columns.map((column, i) => ({ value: String(i), label: column.name, family: familyOf(column.type) }));
  const picker = (axis: keyof Axes, label: string, choices: { value: string; label: string }[]) => (
    <Group gap={6} component="label">
      <Note>{label}</Note>
      <NativeSelect
        size="xs"
        maw={180}
        data={choices.map((choice) => ({ value: choice.value, label: choice.label }))}
        value={axes[axis] ?? ""}
        onChange={({ currentTarget: { value } }) => setAxes({ ...axes, [axis]: value === "" ? null : Number(value) })}
      />
    </Group>
  );
  const chart = {
    flex: 1,
    mih: 160,
    data: points,
    dataKey: "x",
    series: series.map((one, i) => ({ ...one, color: colors[i] })),
    withLegend: series.length > 1,
    tickLine: "none",
    gridColor: "var(--line)",
    strokeDasharray: 0,
    xAxisProps: { minTickGap: 24 },
    yAxisProps: { tickFormatter: compact },
    valueFormatter: (value: number) => value.toLocaleString("en-US", { maximumSignificantDigits: 15 }),
  } as const;

  return (
    <Stack h="100%" p="md" gap="sm">
      <Group>
        <SegmentedControl
          size="xs"
          aria-label="Kind of chart"
          data={["Bar", "Line"]}
          value={shape}
          onChange={setShape}
        />
        {picker("x", "Across", options)}
        {picker(
          "y",
          "Value",
          options.filter((option) => option.family === "number"),
        )}
        {picker("split", "Split by", [{ value: "", label: "Nothing" }, ...options])}
        {summed && <Note>Rows that share a point are summed.</Note>}
        {omitted > 0 && (
          <Note>{`${plural(omitted, "row")} left out: a chart holds ${count(maxPoints)} points and ${maxSeries} series.`}</Note>
        )}
      </Group>
      {shape === "Bar" ? (
        <BarChart {...chart} type="stacked" maxBarWidth={56} />
      ) : (
        <LineChart {...chart} curveType="linear" withDots={points.length < 20} />
      )}
    </Stack>
  );
}
