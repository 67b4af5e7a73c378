import { Group, Pagination, Table, UnstyledButton } from "@mantine/core";
import { ArrowDown, ArrowUp } from "lucide-react";
import { useState, type ReactNode } from "react";

export interface TableColumn<T> {
  title: string;
  cell: (row: T) => ReactNode;
  numeric?: boolean;
  /** Takes the width that the others leave, and no more. */
  fill?: boolean;
  sortBy?: (row: T) => string | number;
}

interface Props<T> {
  label: string;
  rows: T[];
  columns: TableColumn<T>[];
  rowKey: (row: T) => string;
  pageSize?: number;
  empty?: ReactNode;
}

function compare(a: string | number, b: string | number) {
  return typeof a === "number" && typeof b === "number" ? a - b : String(a).localeCompare(String(b));
}

/** A table of the console's own records, with sorting and pages. */
export function DataTable<T>({ label, rows, columns, rowKey, pageSize = 50, empty }: Props<T>) {
  const [order, setOrder] = useState<{ title: string; sign: number }>();
  const [wantedPage, setPage] = useState(1);
  if (rows.length === 0) return empty;

  const key = columns.find((column) => column.title === order?.title)?.sortBy;
  const sorted = key && order ? rows.toSorted((a, b) => order.sign * compare(key(a), key(b))) : rows;
  const pages = Math.ceil(rows.length / pageSize);
  const page = Math.min(wantedPage, pages);

  const heading = ({ title, numeric, sortBy }: TableColumn<T>) => {
    const sign = order?.title === title ? order.sign : 0;
    const Arrow = sign > 0 ? ArrowUp : ArrowDown;
    return (
      <Table.Th
        key={title}
        ta={numeric ? "right" : "left"}
        aria-sort={sign ? (sign > 0 ? "ascending" : "descending") : undefined}
      >
        {sortBy ? (
          <UnstyledButton
            fz="inherit"
            fw="inherit"
            onClick={() => setOrder({ title, sign: -sign || (numeric ? -1 : 1) })}
          >
            {title} {sign !== 0 && <Arrow size={11} />}
          </UnstyledButton>
        ) : (
          title
        )}
      </Table.Th>
    );
  };

  return (
    <>
      <Table.ScrollContainer minWidth={0} type="native">
        <Table aria-label={label} highlightOnHover highlightOnHoverColor="var(--canvas)">
          <Table.Thead>
            <Table.Tr>{columns.map(heading)}</Table.Tr>
          </Table.Thead>
          <Table.Tbody>
            {sorted.slice((page - 1) * pageSize, page * pageSize).map((row) => (
              <Table.Tr key={rowKey(row)}>
                {columns.map(({ title, cell, numeric, fill }) => (
                  <Table.Td
                    key={title}
                    ta={numeric ? "right" : "left"}
                    style={
                      fill
                        ? { width: "100%", maxWidth: 0, minWidth: 180, overflowWrap: "anywhere" }
                        : { whiteSpace: "nowrap" }
                    }
                  >
                    {cell(row)}
                  </Table.Td>
                ))}
              </Table.Tr>
            ))}
          </Table.Tbody>
        </Table>
      </Table.ScrollContainer>
      {pages > 1 && (
        <Group justify="flex-end" p="xs" style={{ borderTop: "var(--border)" }}>
          <Pagination
            size="sm"
            total={pages}
            value={page}
            onChange={setPage}
            getControlProps={(control) => ({ "aria-label": `${control} page` })}
          />
        </Group>
      )}
    </>
  );
}
