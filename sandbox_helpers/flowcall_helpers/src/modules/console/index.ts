/** Logging of ordinary values. The rest is in `console_tools` and `inspect`, loaded on need. */
import { log } from "kernel";
import { showOrdinary, tools } from "./ordinary";

type Method = (...values: unknown[]) => void;

const LEVELS = ["log", "info", "debug", "warn", "error"];
const OTHER_METHODS =
  "assert clear count countReset dir dirxml group groupCollapsed groupEnd profile profileEnd table time timeEnd timeLog timeStamp trace";

export const group = { indent: "" };

/** A value as Node's `util.inspect` prints it, except that strings stay whole. Never throws. */
export function inspect(value: unknown): string {
  return showOrdinary(value) ?? tools().inspectFully(value);
}

export function writer(level: string): Method {
  return (...values) => {
    const first = values[0];
    if (group.indent || (values.length > 1 && typeof first === "string" && first.includes("%"))) {
      log(level, tools().format(values, group.indent));
    } else {
      log(
        level,
        values.map((value) => (typeof value === "string" ? value : inspect(value))).join(" "),
      );
    }
  };
}

export const console: Record<string, Method> = {};
for (const level of LEVELS) console[level] = writer(level);
for (const name of OTHER_METHODS.split(" ")) {
  console[name] = (...values) => (tools().methods as Record<string, Method>)[name](...values);
}
