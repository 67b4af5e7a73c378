import { Box, Button, Center, Group, Loader, SegmentedControl, Text } from "@mantine/core";
import { useMutation } from "@tanstack/react-query";
import { CircleSlash, Download, Flag, Microscope, SquareTerminal } from "lucide-react";
import { lazy, Suspense, useState } from "react";
import { Link } from "react-router";

import { downloadCsv, type Result } from "../../api/statement";
import { AccelerationBadge } from "../../components/AccelerationBadge";
import { Empty, Failure, Loading } from "../../components/states";
import { count, duration, plural, sentence } from "../../lib/format";
import { paths } from "../../lib/paths";
import { ResultGrid } from "../../results/ResultGrid";
import { isQuery, type Statement } from "../../sql/script";
import { Race } from "./Race";
import type { Run } from "./useRun";
import classes from "./Workbench.module.css";

const QuickChart = lazy(async () => ({ default: (await import("../../results/QuickChart")).QuickChart }));

export function Outcome({ run, shortcut }: { run: Run | undefined; shortcut: string }) {
  const [view, setView] = useState("Table");
  switch (run?.state) {
    case undefined:
      return (
        <Center h="100%">
          <Empty icon={SquareTerminal} title="Results appear here">
            {shortcut} runs the selection, or the statement at the cursor. Choose a table in the catalog to see its
            columns.
          </Empty>
        </Center>
      );
    case "running":
      return (
        <Group h="100%" justify="center" gap="xs" role="status">
          <Loader size="xs" />
          <Text c="dimmed">Running…</Text>
        </Group>
      );
    case "cancelled":
      return (
        <Center h="100%" role="status">
          <Empty icon={CircleSlash} title="Cancelled">
            {!isQuery(run.statement) && "If the statement had already committed, its change stays."}
          </Empty>
        </Center>
      );
    case "failed":
      return (
        <Box p="md">
          <Failure title="The statement failed" message={run.error.message} />
        </Box>
      );
    case "succeeded":
      return <Rows key={run.result.id} statement={run.statement} result={run.result} view={view} onView={setView} />;
  }
}

interface RowsProps {
  statement: Statement;
  result: Result;
  view: string;
  onView: (view: string) => void;
}

function Rows({ statement, result, view, onView }: RowsProps) {
  const [races, setRaces] = useState(0);
  const download = useMutation({
    mutationFn: () => downloadCsv(statement.sql),
    meta: { failure: "The download failed", readOnly: true },
  });
  const quiet = { variant: "subtle", color: "gray" };
  return (
    <div className={classes.column}>
      <Group gap={6} className={classes.bar}>
        <SegmentedControl size="xs" aria-label="View" data={["Table", "Chart"]} value={view} onChange={onView} />
        <Group gap="sm" ml={6} mr="auto" role="status" aria-label="Summary">
          <Text c="dimmed">
            {result.truncated ? `First ${count(result.rows.length)} rows` : plural(result.rows.length, "row")} in{" "}
            <Text span c="var(--mantine-color-text)" fw={600}>
              {duration(result.elapsed_ms)}
            </Text>
          </Text>
          {isQuery(statement) && <AccelerationBadge {...result.acceleration} />}
        </Group>
        {/* Both of these run the statement again. */}
        {isQuery(statement) && (
          <>
            <Button
              {...quiet}
              leftSection={<Flag size={14} />}
              title="Time it with and without reflections"
              onClick={() => setRaces(races + 1)}
            >
              Race
            </Button>
            <Button
              {...quiet}
              leftSection={<Download size={14} />}
              title="Download every row"
              loading={download.isPending}
              onClick={() => download.mutate()}
            >
              CSV
            </Button>
          </>
        )}
        <Button {...quiet} leftSection={<Microscope size={14} />} component={Link} to={paths.query(result.id)}>
          Profile
        </Button>
      </Group>
      {result.notice && (
        <Text className={classes.bar} py="sm" c="dimmed">
          {sentence(result.notice)}
        </Text>
      )}
      {races > 0 && <Race key={races} sql={statement.sql} onClose={() => setRaces(0)} />}
      <div className={classes.fill}>
        {view === "Table" ? (
          <ResultGrid columns={result.columns} rows={result.rows} />
        ) : (
          <Suspense fallback={<Loading />}>
            <QuickChart columns={result.columns} rows={result.rows} />
          </Suspense>
        )}
      </div>
    </div>
  );
}
