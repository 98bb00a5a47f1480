import { inspect, widthOf } from "./print";

/** A heading, then a cell for each row. A hole is an empty cell. */
type Column = (string | undefined)[];

function isObject(value: unknown): value is Record<string, unknown> {
  return Object(value) === value;
}

function cell(value: unknown): string {
  const crowded = isObject(value) && !Array.isArray(value) && Object.keys(value).length > 2;
  return inspect(value, { depth: crowded ? -1 : 0, maxArrayLength: 3, breakLength: Infinity });
}

function collectionColumns(data: Map<unknown, unknown> | Set<unknown>): Column[] {
  const values = Array.from(data.values(), cell);
  return [
    ["(iteration index)", ...values.map((_, index) => `${index}`)],
    ...(data instanceof Map ? [["Key", ...Array.from(data.keys(), cell)]] : []),
    ["Values", ...values],
  ];
}

function recordColumns(data: object, wanted?: string[]): Column[] {
  const named: Record<string, Column> = Object.create(null);
  const loose: Column = ["Values"];
  Object.values(data).forEach((row, index) => {
    if (!wanted && !isObject(row)) {
      loose[index + 1] = cell(row);
      return;
    }
    for (const key of wanted ?? Object.keys(row)) {
      named[key] ??= [`${key}`];
      if (isObject(row) && Object.hasOwn(row, key)) named[key][index + 1] = cell(row[key]);
    }
  });
  const index = ["(index)", ...Object.keys(data)];
  return [index, ...Object.values(named), ...(loose.length > 1 ? [loose] : [])];
}

/** The text of `console.table`. */
export function table(data: object, wanted?: string[]): string {
  const columns =
    data instanceof Map || data instanceof Set
      ? collectionColumns(data)
      : recordColumns(data, wanted);
  const widths = columns.map((column) =>
    column.reduce((widest, text = "") => Math.max(widest, widthOf(text)), 0),
  );
  const rule = ([left, middle, right]: string) =>
    left + widths.map((width) => "─".repeat(width + 2)).join(middle) + right;
  const [heading, ...rows] = columns[0].map((_, row) => {
    const cells = columns.map((column, index) => {
      const text = column[row] ?? "";
      return text + " ".repeat(widths[index] - widthOf(text));
    });
    return `│ ${cells.join(" │ ")} │`;
  });
  return [rule("┌┬┐"), heading, rule("├┼┤"), ...rows, rule("└┴┘")].join("\n");
}
