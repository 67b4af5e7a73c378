import { Button, Group, SegmentedControl, Select, TextInput } from "@mantine/core";
import { useQuery } from "@tanstack/react-query";
import { Table2 } from "lucide-react";
import { useState } from "react";
import { useNavigate } from "react-router";

import { datasetQuery, datasetsQuery } from "../../api/catalog";
import { api } from "../../api/client";
import { Page, Panel } from "../../components/Page";
import { matches, SearchBox } from "../../components/SearchBox";
import { Empty, Loaded } from "../../components/states";
import { paths } from "../../lib/paths";
import { useSearchParam } from "../../lib/useSearchParam";
import { ColumnGrid } from "./ColumnGrid";
import { emptyDesign, spellOut, suggestName } from "./design";
import { DesignerLayout } from "./DesignerLayout";
import { DraftEditor } from "./DraftEditor";
import { OptionFields, withoutBlanks, type Options } from "./OptionFields";
import { useDraftCheck } from "./useDraftCheck";

const modes = [
  { value: "aggregation", label: "Aggregation" },
  { value: "raw", label: "Raw" },
  { value: "sql", label: "SQL" },
] as const;

/** Past this many columns, the grid gets a search box. */
const manyColumns = 20;

export function Component() {
  const navigate = useNavigate();
  const [datasetName, setDatasetName] = useSearchParam("dataset");
  const datasets = useQuery(datasetsQuery());
  const dataset = useQuery({ ...datasetQuery(datasetName), enabled: datasetName !== "" });
  const [design, setDesign] = useState(emptyDesign);
  const [search, setSearch] = useState("");
  const [inSql, setInSql] = useState(false);
  const [typedSql, setTypedSql] = useState<string>();
  const [typedName, setTypedName] = useState<string>();
  const [typedOptions, setTypedOptions] = useState<Options>({});

  // The SQL and the name follow the ticks until they are typed over.
  const ticked = dataset.data && spellOut(design, dataset.data.sql_name, dataset.data.columns);
  const sql = (inSql ? typedSql : undefined) ?? ticked?.sql ?? "";
  const name =
    typedName ?? (dataset.data && ticked ? suggestName(design, dataset.data.name, dataset.data.columns) : "");
  const options = inSql ? { ...ticked?.layout, ...typedOptions } : { ...typedOptions, ...ticked?.layout };
  const draft = { name: name.trim(), sql, options: withoutBlanks(options) };
  const check = useDraftCheck(draft);
  const create = api.useMutation("post", "/api/v1/reflections", {
    onSuccess: (created) => navigate(paths.reflection(created.name)),
    meta: { failure: "The reflection was not created" },
  });

  const modeSwitch = (
    <SegmentedControl
      size="xs"
      aria-label="Kind"
      data={[...modes]}
      value={inSql ? "sql" : design.kind}
      onChange={(mode) => {
        setInSql(mode === "sql");
        if (mode !== "sql") setDesign({ ...design, kind: mode });
      }}
    />
  );
  return (
    <Page
      title="New reflection"
      parent={{ label: "Reflections", to: "/reflections" }}
      description="An aggregation answers totals and trends. A raw reflection is a sorted copy of some columns, for look-ups."
      actions={
        <Button
          disabled={!check.isValid || draft.name === ""}
          loading={create.isPending}
          onClick={() => create.mutate({ body: { ...draft, wait: false } })}
        >
          Create reflection
        </Button>
      }
    >
      <DesignerLayout sql={sql} check={check}>
        <Panel title="Definition" aside={modeSwitch} flush>
          <Group p="md" grow align="flex-start" style={{ borderBottom: "var(--border)" }}>
            {!inSql && (
              <Select
                size="xs"
                label="Table or view"
                placeholder="Choose one"
                searchable
                limit={200}
                allowDeselect={false}
                nothingFoundMessage="There is none"
                error={datasets.error?.message}
                data={datasets.data?.map((one) => one.sql_name)}
                value={datasetName || null}
                onChange={(chosen) => {
                  setDatasetName(chosen);
                  setDesign({ ...emptyDesign, kind: design.kind });
                  setSearch("");
                }}
              />
            )}
            <TextInput
              size="xs"
              label="Name"
              value={name}
              error={sql !== "" && draft.name === "" && "It needs a name"}
              onChange={(event) => setTypedName(event.currentTarget.value)}
            />
          </Group>
          {inSql ? (
            <DraftEditor sql={sql} error={check.error} onChange={setTypedSql} />
          ) : datasetName === "" ? (
            <Empty icon={Table2} title="Choose a table or view">
              Then tick the columns that your queries use. For a join or a filter, write SQL.
            </Empty>
          ) : (
            <Loaded query={dataset}>
              {({ columns }) => (
                <>
                  {columns.length > manyColumns && (
                    <SearchBox
                      key={datasetName}
                      m="md"
                      mb={0}
                      placeholder="Find a column"
                      defaultValue={search}
                      onSearch={setSearch}
                    />
                  )}
                  <ColumnGrid
                    columns={columns.filter((column) => matches(column.name, search))}
                    design={design}
                    onChange={setDesign}
                  />
                </>
              )}
            </Loaded>
          )}
        </Panel>
        <Panel title="Options">
          <OptionFields
            options={options}
            onChange={(changed) => setTypedOptions({ ...typedOptions, ...changed })}
            besideGrid={!inSql}
          />
        </Panel>
      </DesignerLayout>
    </Page>
  );
}
