import { load } from "kernel";

const { inspect } = load<typeof import("../console")>("console");

export const full = () => load<typeof import("../inspect")>("inspect");

/** Logging must never be what breaks a function, though a getter or a proxy may throw. */
export function safely(print: () => string): string {
  try {
    return print();
  } catch {
    return "[unprintable]";
  }
}

export function inspectFully(value: unknown): string {
  return safely(() => full().inspect(value));
}

function substitute(directive: string, value: unknown): string {
  if (directive === "%s" && typeof value === "string") return value;
  if (typeof value === "number" && (directive === "%s" || directive === "%d"))
    return inspect(value);
  return safely(() => full().substitute(directive, value));
}

/** Joins the arguments of `console.log`. `indent` is put before each line that this starts. */
export function format(values: unknown[], indent = ""): string {
  // Lines inside the author's own text stay as they are, or a secret of several would not be found.
  const indented = (value: unknown, text: string) =>
    typeof value === "string" ? text : text.replaceAll("\n", `\n${indent}`);
  const [first, ...rest] = values;
  const parts: string[] = [];
  if (typeof first === "string" && rest.length) {
    const filled = first.replace(/%[sdifjoOc%]/g, (directive) => {
      if (directive === "%%") return "%";
      if (!rest.length) return directive;
      const value = rest.shift();
      return indented(value, substitute(directive, value));
    });
    parts.push(filled);
  }
  for (const value of parts.length ? rest : values) {
    parts.push(typeof value === "string" ? value : indented(value, inspect(value)));
  }
  return indent + parts.join(" ");
}
