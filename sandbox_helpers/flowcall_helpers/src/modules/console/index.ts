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

/** The first value, if the others may be filled into it. */
export function templateOf(values: unknown[]): string {
  const first = values[0];
  return values.length > 1 && typeof first === "string" && first.includes("%") ? first : "";
}

export function writer(level: string): Method {
  return (...values) => {
    const template = templateOf(values);
    if (group.indent || template) {
      log(level, tools().format(values, group.indent), template);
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
