import {
  ActionIcon,
  Box,
  Loader,
  Text,
  Tree,
  useTree,
  type RenderTreeNodePayload,
  type TreeNodeData,
} from "@mantine/core";
import { useQueries, useQuery } from "@tanstack/react-query";
import { ArrowUpRight, Camera, ChevronDown, ChevronRight, Eye, Folder, Table2, type LucideIcon } from "lucide-react";
import { useMemo, useState, type KeyboardEvent } from "react";
import { Link } from "react-router";

import { datasetQuery, datasetsQuery } from "../../api/catalog";
import type { Schemas } from "../../api/client";
import { Note } from "../../components/Page";
import { matches, SearchBox } from "../../components/SearchBox";
import { Loaded } from "../../components/states";
import { timestamp } from "../../lib/format";
import { paths } from "../../lib/paths";
import { ColumnName } from "../../sql/ColumnName";
import { quoteName } from "../../sql/dialect";
import classes from "./Workbench.module.css";

const shownSnapshots = 10;

interface Node extends TreeNodeData {
  icon?: LucideIcon;
  /** What choosing it puts into the editor. */
  text?: string;
  dataset?: string;
}

interface Details {
  data: Schemas["DatasetDetail"] | undefined;
  error: Error | null;
}

function insideDataset(name: string, details: Details | undefined): Node[] {
  const problem = details?.error?.message ?? details?.data?.error;
  if (problem !== undefined || !details?.data) {
    return [
      { value: `${name} state`, label: problem ? <Note>{problem}</Note> : <Loader size={12} aria-label="Loading" /> },
    ];
  }
  const columns = details.data.columns.map((column) => ({
    value: `${name} column ${column.name}`,
    label: <ColumnName {...column} />,
    text: quoteName(column.name),
  }));
  const snapshots = details.data.snapshots.slice(0, shownSnapshots).map(({ id, time }) => ({
    value: `${name} snapshot ${id}`,
    label: timestamp(time),
    text: `${name} AT (VERSION => ${id})`,
  }));
  const folder: Node = { value: `${name} snapshots`, label: "Snapshots", icon: Camera, children: snapshots };
  return snapshots.length > 0 ? [...columns, folder] : columns;
}

const namespaceOf = ({ sql_name, name }: Schemas["Dataset"]) =>
  sql_name.slice(0, -1 - (sql_name.endsWith('"') ? name.replaceAll('"', '""').length + 2 : name.length));

/** Namespaces, tables, columns and snapshots. Choosing a column or a snapshot types it into the editor. */
export function CatalogTree({ onInsert }: { onInsert: (text: string) => void }) {
  const [search, setSearch] = useState("");
  const datasets = useQuery(datasetsQuery());
  return (
    <aside aria-label="Catalog" className={classes.column}>
      <SearchBox m={8} placeholder="Find a table" onSearch={setSearch} />
      <Box className={classes.fill} px={6} pb="sm">
        <Loaded query={datasets}>{(all) => <Datasets all={all} search={search} onInsert={onInsert} />}</Loaded>
      </Box>
    </aside>
  );
}

function Datasets({
  all,
  search,
  onInsert,
}: {
  all: Schemas["Dataset"][];
  search: string;
  onInsert: (text: string) => void;
}) {
  const namespaces = useMemo(
    () =>
      Map.groupBy(
        all.filter((dataset) => matches(dataset.sql_name, search)),
        namespaceOf,
      ),
    [all, search],
  );
  // A few namespaces start open. Keys get a prefix, since a name may be that of an object's property.
  const [toggled, setToggled] = useState<Record<string, boolean>>({});
  const expanded = {
    ...Object.fromEntries([...namespaces.keys()].map((name) => [`in ${name}`, namespaces.size <= 5])),
    ...toggled,
  };
  const open = all.map((dataset) => dataset.sql_name).filter((name) => expanded[name]);
  const details = useQueries({ queries: open.map(datasetQuery) });
  const toggle = (value: string, isOpen: boolean) => setToggled((now) => ({ ...now, [value]: isOpen }));

  const nodes = [...namespaces].map(([namespace, datasets]): Node => ({
    value: `in ${namespace}`,
    label: namespace,
    icon: Folder,
    children: datasets.map(({ name, sql_name, kind }): Node => ({
      value: sql_name,
      label: name,
      icon: kind === "view" ? Eye : Table2,
      text: sql_name,
      dataset: sql_name,
      children: insideDataset(sql_name, details[open.indexOf(sql_name)]),
    })),
  }));

  if (nodes.length === 0) {
    return (
      <Box p="xs">
        <Note>{all.length === 0 ? "There are no tables yet." : "No table has that name."}</Note>
      </Box>
    );
  }
  return <Nodes nodes={nodes} expanded={expanded} toggle={toggle} onInsert={onInsert} />;
}

interface NodesProps {
  nodes: Node[];
  expanded: Record<string, boolean>;
  toggle: (value: string, isOpen: boolean) => void;
  onInsert: (text: string) => void;
}

/** useTree renders its component again whenever the nodes are new, so they must be made outside it. */
function Nodes({ nodes, expanded: expandedState, toggle, onInsert }: NodesProps) {
  const tree = useTree({
    expandedState,
    onNodeExpand: (value) => toggle(value, true),
    onNodeCollapse: (value) => toggle(value, false),
  });

  function renderNode({ node, expanded, hasChildren, elementProps }: RenderTreeNodePayload) {
    const { icon: Icon, text, dataset, label }: Node = node;
    const Chevron = expanded ? ChevronDown : ChevronRight;
    const insert = text === undefined ? undefined : () => onInsert(text);
    return (
      <div {...elementProps}>
        <div
          className={classes.node}
          data-text={text}
          onClick={hasChildren ? undefined : insert}
          onDoubleClick={hasChildren ? insert : undefined}
        >
          {hasChildren ? <Chevron size={13} color="var(--dimmed)" /> : <Box w={5} />}
          {Icon && <Icon size={14} color="var(--dimmed)" />}
          <Text component="div" truncate flex={1}>
            {label}
          </Text>
          {dataset && (
            <ActionIcon
              size="sm"
              tabIndex={-1}
              component={Link}
              to={paths.dataset(dataset)}
              title={`Open ${dataset} in the catalog`}
            >
              <ArrowUpRight size={13} />
            </ActionIcon>
          )}
        </div>
      </div>
    );
  }

  function insertFocused(event: KeyboardEvent) {
    const text = (event.target as HTMLElement).querySelector<HTMLElement>(`.${classes.node ?? ""}`)?.dataset.text;
    if (event.key !== "Enter" || text === undefined) return;
    event.preventDefault();
    onInsert(text);
  }

  return (
    <Tree
      aria-label="Tables"
      data={nodes}
      tree={tree}
      levelOffset={12}
      renderNode={renderNode}
      onKeyDownCapture={insertFocused}
    />
  );
}
