import { load } from "kernel";
import { LINE_WIDTH, MAX_ITEMS } from "../../shared/layout";

const MAX_COLUMNS = 12;
const SEPARATOR = ", ";

function widthOf(text: string): number {
  if (!/[^ -~\xa0-\u02ff]/.test(text)) return text.length;
  return load<typeof import("../inspect")>("inspect").widthOf(text);
}

/** Sets an array's short entries in rows, by Node's rule. Gives back `entries` if they don't suit. */
export function inColumns(entries: string[], values: unknown[], indent: number): string[] {
  const items = entries.slice(0, MAX_ITEMS);
  // A line of plain text this long rules columns out, whatever the width of the rest.
  if (items.some((item) => /[ -~]{25}/.test(item))) return entries;
  const widths = items.map((item) => widthOf(item) + SEPARATOR.length);
  const widest = Math.max(...widths);
  const total = widths.reduce((sum, width) => sum + width);
  if (widest * 3 + indent >= LINE_WIDTH || (total / widest <= 5 && widest > 8)) return entries;

  // Aims at a square block, given that a character is 2.5 times as high as it is wide.
  const cell = Math.max(widest - 3 - Math.sqrt(widest - total / entries.length), 1);
  const count = Math.min(
    Math.round(Math.sqrt(2.5 * cell * items.length) / cell),
    Math.floor((LINE_WIDTH - indent) / widest),
    MAX_COLUMNS,
  );
  if (count <= 1) return entries;

  const columns = new Array<number>(count).fill(0);
  widths.forEach((width, index) => {
    columns[index % count] = Math.max(columns[index % count], width);
  });
  const numeric = entries.every((_, index) => ["number", "bigint"].includes(typeof values[index]));
  const rows: string[] = [];
  for (let start = 0; start < items.length; start += count) {
    const cells = items.slice(start, start + count).map((item, column, row) => {
      const padding = " ".repeat(columns[column] - widths[start + column]);
      const last = column === row.length - 1;
      if (numeric) return padding + item + (last ? "" : SEPARATOR);
      return last ? item : item + SEPARATOR + padding;
    });
    rows.push(cells.join(""));
  }
  return [...rows, ...entries.slice(MAX_ITEMS)];
}
