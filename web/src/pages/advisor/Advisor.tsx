import { Alert, Button, FileButton, Grid, NativeSelect, Paper, Pill, Stack, Text } from "@mantine/core";
import { useQuery } from "@tanstack/react-query";
import { Lightbulb, RefreshCw, Upload } from "lucide-react";
import { useRef, useState } from "react";

import { costly } from "../../api/cache";
import { body, http, type Schemas } from "../../api/client";
import { Page } from "../../components/Page";
import { Empty, Loaded } from "../../components/states";
import { plural, sentence } from "../../lib/format";
import { useSearchParam } from "../../lib/useSearchParam";
import { Autopilot } from "./Autopilot";
import { Ledger } from "./Ledger";
import { Proposals } from "./Proposals";

const budgets = [
  { value: "", label: "Usual storage budget" },
  ...["1%", "5%", "20%", "50%", "100%"].map((value) => ({ value, label: `${value} of the tables’ size` })),
];

function advise(budget: string, workload: File | null, signal: AbortSignal) {
  const params = { query: { budget: budget || undefined } };
  if (!workload) return body(http.GET("/api/v1/advisor/recommendations", { params, signal }));
  // The file goes as its bytes, since the server works out the encoding.
  const asFile = { body: "", bodySerializer: () => workload, headers: { "Content-Type": "application/sql" } };
  return body(http.POST("/api/v1/advisor/workload", { params, signal, ...asFile }));
}

export function Component() {
  const [budget, setBudget] = useSearchParam("budget");
  const [workload, setWorkload] = useState<File | null>(null);
  const resetPicker = useRef<() => void>(null);
  const advice = useQuery({
    ...costly,
    queryKey: ["advice", budget, workload?.name, workload?.lastModified],
    queryFn: ({ signal }) => advise(budget, workload, signal),
  });
  const backToHistory = () => {
    setWorkload(null);
    resetPicker.current?.();
  };

  return (
    <Page
      title="Advisor"
      description="The reflections that your queries deserve, and whether the ones you have pay."
      actions={
        <>
          {workload && (
            <Pill
              withRemoveButton
              onRemove={backToHistory}
              removeButtonProps={{ "aria-label": "Use the query history", "aria-hidden": false, tabIndex: 0 }}
            >
              {workload.name}
            </Pill>
          )}
          <NativeSelect
            size="xs"
            aria-label="Budget for recommendations"
            data={budgets}
            value={budget}
            onChange={(event) => setBudget(event.currentTarget.value)}
          />
          <FileButton onChange={setWorkload} resetRef={resetPicker}>
            {(props) => (
              <Button {...props} variant="default" leftSection={<Upload size={14} />}>
                Use a SQL file
              </Button>
            )}
          </FileButton>
          <Button
            variant="default"
            leftSection={<RefreshCw size={14} />}
            loading={advice.isFetching}
            onClick={() => void advice.refetch()}
          >
            Analyse again
          </Button>
        </>
      }
    >
      <Grid>
        <Grid.Col span={{ base: 12, lg: 8.5 }}>
          <Stack>
            {advice.isPending && (
              <Text c="dimmed">Trying reflections against your queries. This can take some seconds.</Text>
            )}
            <Loaded query={advice}>{(data) => <Advice advice={data} />}</Loaded>
            <Ledger />
          </Stack>
        </Grid.Col>
        <Grid.Col span={{ base: 12, lg: 3.5 }}>
          <Autopilot />
        </Grid.Col>
      </Grid>
    </Page>
  );
}

function Advice({ advice }: { advice: Schemas["Advice"] }) {
  const { message, recommendations, near_misses, skipped } = advice;
  return (
    <>
      {skipped.length > 0 && (
        <Alert
          color="yellow"
          title={`${plural(skipped.length, "statement")} of the file could not be used`}
          mah={200}
          style={{ overflow: "auto" }}
        >
          {skipped.map((one, i) => (
            <Text key={i}>{`Line ${one.line}: ${one.message}`}</Text>
          ))}
        </Alert>
      )}
      {recommendations.length + near_misses.length === 0 ? (
        <Paper withBorder radius="md">
          <Empty icon={Lightbulb} title="Nothing to recommend">
            {sentence(message)}
          </Empty>
        </Paper>
      ) : (
        <>
          <Alert icon={<Lightbulb size={18} />} role="status" py="sm">
            {sentence(message)}
          </Alert>
          <Proposals advice={advice} />
        </>
      )}
    </>
  );
}
