import { Text } from "@mantine/core";
import { Layers, Table2, Zap, type LucideIcon } from "lucide-react";
import { Link } from "react-router";

import { api } from "../../api/client";
import { benefitWindow } from "../../api/ledger";
import { Note } from "../../components/Page";
import { bytes, compact, count } from "../../lib/format";
import { paths } from "../../lib/paths";
import classes from "./Lineage.module.css";
import type { Reflection } from "./status";

/** The height that each node has to itself, in pixels. */
const slot = 68;

interface Node {
  icon: LucideIcon;
  name: string;
  note: string;
  to: string;
  /** Its edge carries commits that the reflection has yet to take in. */
  pending?: boolean;
}

const size = (of: { rows: number; bytes: number }) => `${compact(of.rows)} rows · ${bytes(of.bytes)}`;

const nodeOf = (name: string, note: string): Node => ({ icon: Layers, name, note, to: paths.reflection(name) });

/** How a reflection takes its rows from another, if it does: from a full build that read it, or from its published table. */
function linkOf(from: Reflection, to: Reflection) {
  const published = from.options.publish?.replaceAll('"', "").toLowerCase();
  if (to.built_from?.includes(from.name)) return "built";
  return to.sources.some(({ name }) => published && `.${published}`.endsWith(`.${name.toLowerCase()}`)) && "published";
}

/** The tables and reflections that a reflection reads, and what reads it. */
export function Lineage({ reflection, served }: { reflection: Reflection; served: number | undefined }) {
  const { name, options } = reflection;
  const others = api.useQuery("get", "/api/v1/reflections").data ?? [];
  const inputs = reflection.sources.map((source): Node => ({
    icon: Table2,
    name: source.name,
    note: size(source),
    to: paths.dataset(source.sql_name),
    pending: !source.fresh,
  }));
  const outputs: Node[] = [
    {
      icon: Zap,
      name: "Queries",
      note: served === undefined ? "Those that it served" : `${count(served)} in ${benefitWindow.label}`,
      to: paths.queriesServedBy(name),
    },
    ...(options.publish
      ? [{ icon: Table2, name: options.publish, note: "Published table", to: paths.dataset(options.publish) }]
      : []),
  ];
  for (const other of others) {
    const [before, after] = [linkOf(other, reflection), linkOf(reflection, other)];
    if (before)
      inputs.push(nodeOf(other.name, before === "built" ? "Read by its last full build" : "Publishes a source"));
    if (after) outputs.push(nodeOf(other.name, after === "built" ? "Built from it" : "Reads its table"));
  }
  const height = slot * Math.max(inputs.length, outputs.length);
  return (
    <div className={classes.graph}>
      <Nodes nodes={inputs} />
      <Edges nodes={inputs} height={height} />
      <Nodes nodes={[nodeOf(name, size(reflection))]} current />
      <Edges nodes={outputs} height={height} outward />
      <Nodes nodes={outputs} />
    </div>
  );
}

function Nodes({ nodes, current = false }: { nodes: Node[]; current?: boolean }) {
  return (
    <div>
      {nodes.map(({ icon: Icon, name, note, to }) => (
        <div key={to} className={classes.slot} style={{ height: slot }}>
          <Link to={to} className={classes.node} title={name} aria-current={current}>
            <Icon size={16} />
            <div>
              <Text fw={550} truncate>
                {name}
              </Text>
              <Note>{note}</Note>
            </div>
          </Link>
        </div>
      ))}
    </div>
  );
}

function Edges({ nodes, height, outward = false }: { nodes: Node[]; height: number; outward?: boolean }) {
  return (
    <svg className={classes.edges} width={48} height={height} aria-hidden>
      {nodes.map(({ to, pending }, i) => {
        const middle = height / 2;
        const own = middle + slot * (i - (nodes.length - 1) / 2);
        const [start, end] = outward ? [middle, own] : [own, middle];
        return (
          <g key={to}>
            <path d={`M0 ${start} C24 ${start} 18 ${end} 42 ${end} h5`} strokeDasharray={pending ? "4 3" : undefined} />
            <path d={`M42 ${end - 4} l5 4 l-5 4`} />
          </g>
        );
      })}
    </svg>
  );
}
