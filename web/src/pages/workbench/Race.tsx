import { Box, CloseButton, Group, Progress, Stack, Text } from "@mantine/core";
import { skipToken, useQuery } from "@tanstack/react-query";
import { useId } from "react";

import { costly } from "../../api/cache";
import { runStatement, type Result } from "../../api/statement";
import { Note } from "../../components/Page";
import { Failure } from "../../components/states";
import { duration, times } from "../../lib/format";
import { sameRows } from "../../results/values";
import classes from "./Workbench.module.css";

const laps = 3;
/** Past this a cold cache no longer matters, and another lap is only a longer wait. */
const longLapMs = 3000;

/** The best of a few runs, so that neither side pays for warming up. */
async function bestRun(sql: string, reflections: boolean, signal: AbortSignal): Promise<Result> {
  const lap = () => runStatement(sql, signal, { reflections, cache: false });
  let best = await lap();
  for (let done = 1; done < laps && best.elapsed_ms < longLapMs; done++) {
    const next = await lap();
    if (next.elapsed_ms < best.elapsed_ms) best = next;
  }
  return best;
}

function headline(fast: Result, base: Result): string {
  if (fast.acceleration.reflections.length === 0) return "No reflection serves it";
  const ratio = base.elapsed_ms / fast.elapsed_ms;
  return ratio >= 1 ? `${times(ratio)} faster` : `${times(1 / ratio)} slower`;
}

function agreement(fast: Result, base: Result): string {
  if (fast.truncated || base.truncated) return "Too many rows to compare";
  const types = base.columns.map((column) => column.type);
  return sameRows(fast.rows, base.rows, types)
    ? "Same rows"
    : "The rows differ: a table changed meanwhile, or the query has more than one right answer";
}

/** Times a query with reflections and then without. Closing it cancels the runs. */
export function Race({ sql, onClose }: { sql: string; onClose: () => void }) {
  const id = useId();
  const fast = useQuery({
    ...costly,
    queryKey: ["race", id, "with", sql],
    queryFn: ({ signal }) => bestRun(sql, true, signal),
  });
  const base = useQuery({
    ...costly,
    queryKey: ["race", id, "without", sql],
    queryFn: fast.data ? ({ signal }) => bestRun(sql, false, signal) : skipToken,
  });
  const error = fast.error ?? base.error;
  const slowest = Math.max(fast.data?.elapsed_ms ?? 0, base.data?.elapsed_ms ?? 0);

  const lane = (label: string, color: string, result: Result | undefined) => (
    <Group wrap="nowrap" gap="sm">
      <Text w={124}>{label}</Text>
      <Progress
        flex={1}
        size={10}
        radius={2}
        bg="transparent"
        aria-label={label}
        color={color}
        animated={!result}
        value={result ? Math.max((100 * result.elapsed_ms) / slowest, 1) : 100}
      />
      <Text w={64} ta="right" fw={550}>
        {result ? duration(result.elapsed_ms) : "…"}
      </Text>
    </Group>
  );

  return (
    <Group
      component="section"
      aria-label="Race"
      className={classes.bar}
      py="sm"
      px="md"
      gap="xl"
      wrap="nowrap"
      bg="var(--canvas)"
    >
      {error ? (
        <Box flex={1}>
          <Failure message={error.message} />
        </Box>
      ) : (
        <>
          <Box maw={260} miw={140} role="status">
            <Text fz={22} fw={650} lh={1.25} lts={-0.4}>
              {fast.data && base.data ? headline(fast.data, base.data) : "Racing…"}
            </Text>
            <Note>
              {fast.data && base.data ? agreement(fast.data, base.data) : `The best of up to ${laps} runs each`}
            </Note>
          </Box>
          <Stack flex={1} gap={4}>
            {lane("With reflections", "teal.6", fast.data)}
            {lane("Without", "gray.5", base.data)}
          </Stack>
        </>
      )}
      <CloseButton aria-label="Close the race" onClick={onClose} />
    </Group>
  );
}
