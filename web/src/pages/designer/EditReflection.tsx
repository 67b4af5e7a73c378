import { Button } from "@mantine/core";
import { useState } from "react";
import { Link, useNavigate, useParams } from "react-router";

import { announce, costly } from "../../api/cache";
import { api } from "../../api/client";
import { confirm } from "../../components/confirm";
import { Page, Panel } from "../../components/Page";
import { Loaded } from "../../components/states";
import { paths } from "../../lib/paths";
import type { Reflection } from "../reflections/status";
import { DesignerLayout } from "./DesignerLayout";
import { DraftEditor } from "./DraftEditor";
import { OptionFields, withoutBlanks } from "./OptionFields";
import { useDraftCheck } from "./useDraftCheck";

export function Component() {
  const { name = "" } = useParams();
  const query = api.useQuery(
    "get",
    "/api/v1/reflections/{name}",
    { params: { path: { name } } },
    { ...costly, refetchOnMount: "always" },
  );
  if (query.data && query.isFetchedAfterMount) return <Form key={name} latest={query.data} />;
  return (
    <Page title="Edit" parent={{ label: name, to: paths.reflection(name) }}>
      <Loaded query={query}>{() => null}</Loaded>
    </Page>
  );
}

function Form({ latest }: { latest: Reflection }) {
  // The edit names the version that it began from, so that it cannot undo someone else's.
  const [{ name, version, ...original }] = useState(latest);
  const [sql, setSql] = useState(original.sql);
  const [options, setOptions] = useState(original.options);
  const draft = { name, sql, options: withoutBlanks(options) };
  const check = useDraftCheck(draft);
  const navigate = useNavigate();
  const edit = api.useMutation("patch", "/api/v1/reflections/{name}", {
    onSuccess: () => announce(`${name} is saved`),
    meta: { failure: `${name} was not saved` },
  });
  const save = () =>
    edit.mutate(
      { params: { path: { name } }, body: { version, sql, options: draft.options } },
      { onSuccess: () => void navigate(paths.reflection(name)) },
    );
  const askToRebuild = () =>
    confirm(
      `Replace the query of ${name}?`,
      "It is built anew, and the old one serves queries until then.",
      "Replace",
      save,
    );

  return (
    <Page
      title="Edit"
      parent={{ label: name, to: paths.reflection(name) }}
      actions={
        <>
          <Button component={Link} to={paths.reflection(name)} variant="default">
            Cancel
          </Button>
          <Button
            disabled={!check.isValid}
            loading={edit.isPending}
            onClick={sql === original.sql ? save : askToRebuild}
          >
            Save
          </Button>
        </>
      }
    >
      <DesignerLayout sql={sql} check={check}>
        <Panel title="Definition" flush>
          <DraftEditor sql={sql} error={check.error} onChange={setSql} />
        </Panel>
        <Panel title="Options">
          <OptionFields options={options} onChange={(changed) => setOptions({ ...options, ...changed })} />
        </Panel>
      </DesignerLayout>
    </Page>
  );
}
