import { modals } from "@mantine/modals";
import { useVirtualizer } from "@tanstack/react-virtual";
import { ArrowDown, ArrowUp } from "lucide-react";
import { useId, useMemo, useRef, useState, type KeyboardEvent } from "react";

import { CodeBlock } from "../components/CodeBlock";
import { TypeIcon } from "../sql/TypeIcon";
import { familyOf, shortType, type Column } from "../sql/types";
import classes from "./ResultGrid.module.css";
import { displayCell, sortRows, type Cell } from "./values";

const rowHeight = 28;
const headerHeight = 44;
const gutterWidth = 56;
const characterWidth = 7.3;
const sampledRows = 200;
/** More of a value than fits in the widest column. */
const shownCharacters = 200;

const clamp = (n: number, least: number, most: number) => Math.max(least, Math.min(n, most));

function widthOf(column: Column, index: number, rows: Cell[][]): number {
  const lengths = [...rows.slice(0, sampledRows), ...rows.slice(-sampledRows)].map((row) => row[index]?.length ?? 0);
  return Math.ceil(clamp(Math.max(column.name.length + 5, ...lengths) * characterWidth + 28, 110, 460));
}

/** Rows of any number and width. Only the cells in view are drawn. */
export function ResultGrid({ columns, rows: unsorted }: { columns: Column[]; rows: Cell[][] }) {
  const id = useId();
  const viewport = useRef<HTMLDivElement>(null);
  // Row -1 is the header.
  const [active, setActive] = useState({ row: 0, column: 0 });
  const [order, setOrder] = useState<{ column: number; sign: number }>();
  const rows = useMemo(
    () => (order ? sortRows(unsorted, order.column, columns[order.column]?.type ?? "", order.sign) : unsorted),
    [unsorted, columns, order],
  );
  const widths = useMemo(() => columns.map((column, i) => widthOf(column, i, unsorted)), [columns, unsorted]);
  const down = useVirtualizer({
    count: rows.length,
    getScrollElement: () => viewport.current,
    estimateSize: () => rowHeight,
    paddingStart: headerHeight,
    scrollPaddingStart: headerHeight,
    overscan: 10,
  });
  const across = useVirtualizer({
    horizontal: true,
    count: columns.length,
    getScrollElement: () => viewport.current,
    estimateSize: (i) => widths[i] ?? 0,
    paddingStart: gutterWidth,
    scrollPaddingStart: gutterWidth,
    overscan: 2,
  });

  const textAt = (row: number, column: number) => (row < 0 ? columns[column]?.name : rows[row]?.[column]) ?? "NULL";
  const sortBy = (column: number) =>
    setOrder(order?.column !== column ? { column, sign: 1 } : order.sign > 0 ? { column, sign: -1 } : undefined);
  const inspect = (row: number, column: number) =>
    modals.open({ title: textAt(-1, column), size: "lg", children: <CodeBlock code={textAt(row, column)} /> });

  function onKeyDown(event: KeyboardEvent) {
    const modified = event.ctrlKey || event.metaKey;
    const step = modified ? Infinity : 1;
    const page = Math.floor((viewport.current?.clientHeight ?? 0) / rowHeight) - 2;
    const moves: Record<string, [number, number]> = {
      ArrowUp: [-step, 0],
      ArrowDown: [step, 0],
      ArrowLeft: [0, -step],
      ArrowRight: [0, step],
      PageUp: [-page, 0],
      PageDown: [page, 0],
      Home: [modified ? -Infinity : 0, -Infinity],
      End: [modified ? Infinity : 0, Infinity],
    };
    const move = moves[event.key];
    if (move) {
      const row = clamp(active.row + move[0], -1, rows.length - 1);
      const column = clamp(active.column + move[1], 0, columns.length - 1);
      setActive({ row, column });
      down.scrollToIndex(Math.max(row, 0));
      across.scrollToIndex(column);
    } else if (event.key === "Enter" && !modified) {
      if (active.row < 0 || rows.length === 0) sortBy(active.column);
      else inspect(active.row, active.column);
    } else {
      return;
    }
    event.preventDefault();
  }

  const shownColumns = across.getVirtualItems().flatMap(({ index, start, size }) => {
    const column = columns[index];
    return column ? [{ ...column, index, style: { left: start, width: size } }] : [];
  });
  const cellProps = (row: number, { index, type, style }: (typeof shownColumns)[number]) => ({
    id: `${id}-${row}-${index}`,
    style,
    className: classes.cell,
    "aria-colindex": index + 1,
    "aria-selected": active.row === row && active.column === index,
    "data-numeric": familyOf(type) === "number" || undefined,
    onMouseDown: () => setActive({ row, column: index }),
  });

  return (
    <div
      ref={viewport}
      className={classes.grid}
      role="grid"
      tabIndex={0}
      aria-label="Result"
      aria-rowcount={rows.length + 1}
      aria-colcount={columns.length}
      aria-activedescendant={`${id}-${active.row}-${active.column}`}
      onKeyDown={onKeyDown}
      onCopy={(event) => {
        if (getSelection()?.isCollapsed === false) return;
        event.clipboardData.setData("text/plain", textAt(active.row, active.column));
        event.preventDefault();
      }}
    >
      <div className={classes.canvas} style={{ height: down.getTotalSize(), width: across.getTotalSize() }}>
        <div role="row" aria-rowindex={1} className={classes.header} style={{ height: headerHeight }}>
          <div className={classes.gutter} style={{ width: gutterWidth }} />
          {shownColumns.map((column) => {
            const sign = order?.column === column.index ? order.sign : 0;
            return (
              <div
                key={column.index}
                role="columnheader"
                aria-sort={sign ? (sign > 0 ? "ascending" : "descending") : undefined}
                title={`${column.name}: ${column.type}`}
                onClick={() => sortBy(column.index)}
                {...cellProps(-1, column)}
              >
                <b>
                  {column.name} {sign > 0 && <ArrowUp size={12} />}
                  {sign < 0 && <ArrowDown size={12} />}
                </b>
                <small>
                  <TypeIcon type={column.type} /> {shortType(column.type)}
                </small>
              </div>
            );
          })}
        </div>
        {down.getVirtualItems().map(({ index: row, start }) => (
          <div
            key={row}
            role="row"
            aria-rowindex={row + 2}
            className={classes.row}
            style={{ top: start, height: rowHeight }}
          >
            <div className={classes.gutter} style={{ width: gutterWidth }} aria-hidden>
              {row + 1}
            </div>
            {shownColumns.map((column) => {
              const cell = rows[row]?.[column.index] ?? null;
              return (
                <div
                  key={column.index}
                  role="gridcell"
                  data-null={cell === null || undefined}
                  onDoubleClick={() => inspect(row, column.index)}
                  {...cellProps(row, column)}
                >
                  {displayCell(cell, column.type).slice(0, shownCharacters).replaceAll("\n", "↵")}
                </div>
              );
            })}
          </div>
        ))}
      </div>
    </div>
  );
}
