import { Badge, Button, Group, NumberInput, Progress, Stack, Switch, Text } from "@mantine/core";
import { useState } from "react";

import { live } from "../../api/cache";
import { api, type Schemas } from "../../api/client";
import { confirm } from "../../components/confirm";
import { Note, Panel } from "../../components/Page";
import { Loaded } from "../../components/states";
import { When } from "../../components/When";
import { bytes, plural, sentence } from "../../lib/format";

const gigabyte = 1e9;
const shownDecisions = 10;
const colors = { created: "teal", retired: "gray", released: "gray", failed: "red" };

export function Autopilot() {
  const autopilot = api.useQuery("get", "/api/v1/advisor/autopilot", {}, live);
  return (
    <Panel title="Autopilot">
      <Loaded query={autopilot}>{(state) => <Controls key={state.budget_bytes} state={state} />}</Loaded>
    </Panel>
  );
}

function Controls({ state }: { state: Schemas["Autopilot"] }) {
  const { enabled, budget_bytes, used_bytes, reflections, decisions } = state;
  const [gigabytes, setGigabytes] = useState<string | number>(budget_bytes / gigabyte);
  const budget = Math.round(Number(gigabytes) * gigabyte);
  const save = api.useMutation("put", "/api/v1/advisor/autopilot", {
    meta: { failure: "The autopilot was not changed" },
  });
  const setBudget = () => save.mutate({ body: { enabled, budget_bytes: budget } });
  return (
    <Stack>
      <Switch
        label="Create and retire reflections for me"
        description="It stays within its budget, and touches only the reflections that it made."
        checked={enabled}
        onChange={() => save.mutate({ body: { enabled: !enabled, budget_bytes } })}
      />
      <form
        onSubmit={(event) => {
          event.preventDefault();
          if (budget >= used_bytes) setBudget();
          else
            confirm(
              "Lower the budget?",
              "The autopilot will drop some of its reflections to fit.",
              "Lower it",
              setBudget,
            );
        }}
      >
        <Group align="flex-end" gap="xs">
          <NumberInput
            size="xs"
            flex={1}
            label="Storage budget"
            suffix=" GB"
            allowNegative={false}
            value={gigabytes}
            onChange={setGigabytes}
          />
          <Button type="submit" variant="default" disabled={!(budget > 0) || budget === budget_bytes}>
            Save
          </Button>
        </Group>
      </form>
      <div>
        <Progress value={(100 * used_bytes) / budget_bytes} aria-label="Budget used" mb={6} />
        <Note>{`${bytes(used_bytes)} of ${bytes(budget_bytes)}, in ${plural(reflections.length, "reflection")}`}</Note>
      </div>
      {decisions.length === 0 && <Note>Each decision will be listed here with its reason.</Note>}
      {decisions.slice(0, shownDecisions).map(({ time, action, reflection, reason }) => (
        <div key={time + action + reflection}>
          <Group gap="xs" wrap="nowrap">
            <Badge color={colors[action]} flex="none">
              {action}
            </Badge>
            <Text fw={550} truncate flex={1} title={reflection}>
              {reflection}
            </Text>
            <Note>
              <When time={time} />
            </Note>
          </Group>
          <Note>{sentence(reason)}</Note>
        </div>
      ))}
    </Stack>
  );
}
