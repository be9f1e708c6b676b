import { Button, VisuallyHidden } from "@mantine/core";
import type { ReactNode } from "react";
import { ago, moment } from "../format";

export interface Column<T> {
  /** Empty for a column of buttons. */
  title: string;
  cell(row: T): ReactNode;
  /** Left out on a phone. */
  wide?: boolean;
  right?: boolean;
}

interface RowsProps<T> {
  rows: T[];
  id(row: T, at: number): string;
  columns: (Column<T> | false)[];
  empty?: ReactNode;
  paging?: Paging;
}

/** Plain elements: a list has hundreds of cells, and the library's components are slow to draw in such numbers. */
export function Rows<T>({ rows, id, columns, empty, paging }: RowsProps<T>) {
  const shown = columns.filter((column) => column !== false);
  const layout = ({ wide, right }: Column<T>) => ({ "data-wide": wide, "data-right": right });
  if (rows.length === 0) return <div className="card">{empty}</div>;
  return (
    <>
      <div className="card">
        <table className="rows">
          <thead>
            <tr>
              {shown.map((column) => (
                <th key={column.title} {...layout(column)}>
                  {column.title || <VisuallyHidden>Actions</VisuallyHidden>}
                </th>
              ))}
            </tr>
          </thead>
          <tbody>
            {rows.map((row, at) => (
              <tr key={id(row, at)}>
                {shown.map((column) => (
                  <td key={column.title} {...layout(column)}>
                    {column.cell(row)}
                  </td>
                ))}
              </tr>
            ))}
          </tbody>
        </table>
      </div>
      {paging && <Older paging={paging} />}
    </>
  );
}

interface Paging {
  hasNextPage: boolean;
  isFetchingNextPage: boolean;
  fetchNextPage(): unknown;
}

export function Older({ paging }: { paging: Paging }) {
  return (
    paging.hasNextPage && (
      <Button variant="default" mx="auto" loading={paging.isFetchingNextPage} onClick={() => paging.fetchNextPage()}>
        Show older
      </Button>
    )
  );
}

export function Ago({ time }: { time: string | number }) {
  return (
    <time className="figure" dateTime={new Date(time).toISOString()} title={moment(time)}>
      {ago(time)}
    </time>
  );
}
