import { BarChart, LineChart } from "@mantine/charts";
import { Center, ColorSwatch, Group } from "@mantine/core";
import dayjs from "dayjs";

import { Note, Panel } from "../../components/Page";

interface Props<T> {
  title: string;
  points: T[];
  time: (point: T) => string;
  /** Points before this time are left out. */
  since: number;
  series: { label: string; color: string; value: (point: T) => number | undefined }[];
  format: (value: number) => string;
  shape: "stacks" | "bars" | "lines";
  /** Why there is nothing to draw, if there is not. */
  empty: string;
}

const height = 170;
const day = 86_400_000;

/** A panel with some figures over time. */
export function TrendChart<T>({ title, points: all, since, time, series, format, shape, empty }: Props<T>) {
  const points = all.filter((point) => Date.parse(time(point)) >= since);
  const times = points.map((point) => Date.parse(time(point)));
  const layout = Math.max(...times) - Math.min(...times) > 1.5 * day ? "MMM D, HH:mm" : "HH:mm";
  const chart = {
    h: height,
    data: points.map((point) => ({
      time: dayjs(time(point)).format(layout),
      ...Object.fromEntries(series.map(({ label, value }) => [label, value(point)])),
    })),
    dataKey: "time",
    series: series.map(({ label, color }) => ({ name: label, color })),
    valueFormatter: format,
    tickLine: "none",
    gridColor: "var(--line)",
    strokeDasharray: 0,
    gridProps: { syncWithTicks: true },
    xAxisProps: { minTickGap: 48 },
    yAxisProps: { width: 62, tickCount: 4, interval: 0, padding: { top: 8 }, allowDecimals: shape !== "stacks" },
  } as const;
  const legend = (
    <Group gap="sm">
      {series.map(({ label, color }) => (
        <Group key={label} gap={5}>
          <ColorSwatch size={8} withShadow={false} color={`var(--mantine-color-${color.replace(".", "-")})`} />
          <Note>{label}</Note>
        </Group>
      ))}
    </Group>
  );
  return (
    <Panel title={title} aside={legend}>
      {!points.some((point) => series.some(({ value }) => value(point))) ? (
        <Center h={height}>
          <Note>{empty}</Note>
        </Center>
      ) : shape === "lines" ? (
        <LineChart {...chart} curveType="linear" strokeWidth={1.5} connectNulls={false} dotProps={{ r: 2 }} />
      ) : (
        <BarChart {...chart} type={shape === "stacks" ? "stacked" : "default"} barChartProps={{ barGap: 0 }} />
      )}
    </Panel>
  );
}
