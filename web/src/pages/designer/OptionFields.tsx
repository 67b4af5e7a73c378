import { Autocomplete, SimpleGrid } from "@mantine/core";

export type Options = Record<string, string>;

const fields = [
  {
    name: "refresh",
    label: "Refresh",
    fallback: "on change",
    examples: ["on change", "every 5m", "lag 1m", "cron 0 8 * * *", "manual"],
  },
  { name: "max_staleness", label: "Answers may be this old", fallback: "0s", examples: ["0s", "30s", "5m", "1h"] },
  { name: "multi_table", label: "When several tables change", fallback: "full", examples: ["full", "incremental"] },
  { name: "keep", label: "Keep", fallback: "everything", examples: ["day 30d", "hour 7d"] },
  { name: "publish", label: "Publish as a table", fallback: "namespace.table", examples: [] },
  { name: "sort_by", label: "Sort by", fallback: "columns", examples: [], inGrid: true },
  { name: "partition_by", label: "Partition by", fallback: "columns, or day(ts)", examples: [], inGrid: true },
];

interface Props {
  options: Options;
  onChange: (changed: Options) => void;
  /** The column grid is there to set the layout. */
  besideGrid?: boolean;
}

export function OptionFields({ options, onChange, besideGrid = false }: Props) {
  return (
    <SimpleGrid cols={{ base: 1, sm: 3 }} spacing="sm">
      {fields
        .filter((field) => !(field.inGrid && besideGrid))
        .map(({ name, label, fallback, examples }) => (
          <Autocomplete
            key={name}
            size="xs"
            label={label}
            placeholder={fallback}
            data={examples}
            value={options[name] ?? ""}
            onChange={(value) => onChange({ [name]: value })}
          />
        ))}
    </SimpleGrid>
  );
}

export const withoutBlanks = (options: Options): Options =>
  Object.fromEntries(Object.entries(options).filter(([, value]) => value.trim() !== ""));
