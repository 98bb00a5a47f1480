/** Reading and changing one part of a flow, with all the rest left as it is. */
import { changed, isObject, type JsonObject, own } from "../api/json";
import type { Path } from "./types";

export const asObject = (value: unknown): JsonObject => (isObject(value) ? value : {});
export const asList = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);
export const asText = (value: unknown) => (typeof value === "string" ? value : "");
export const asTexts = (value: unknown) => asList(value).filter((one) => typeof one === "string");

export const readAt = (root: unknown, path: Path) =>
  path.reduce<unknown>(
    (value, key) => (typeof key === "number" ? asList(value)[key] : own(asObject(value), key)),
    root,
  );

/** A copy with `value` at the path. `undefined` removes what is there. */
export function writeAt<T>(root: T, [key, ...rest]: Path, value: unknown): T {
  if (key === undefined) return value as T;
  const inner = writeAt(readAt(root, [key]), rest, value);
  if (typeof key === "string") return changed(asObject(root), { [key]: inner }) as T;
  return asList(root).toSpliced(key, 1, ...(inner === undefined ? [] : [inner])) as T;
}

export const renameKey = (object: unknown, from: string, to: string) =>
  Object.fromEntries(
    Object.entries(asObject(object)).map(([key, value]) => [key === from ? to : key, value]),
  );

export const isUnder = (path: Path, prefix: Path) => prefix.every((key, at) => path[at] === key);

export const showPath = (path: Path) =>
  path.map((key, at) => (typeof key === "number" ? `[${key}]` : at ? `.${key}` : key)).join("");

export const unlessEmpty = <T>(list: T[]) => (list.length ? list : undefined);

export const movedUp = <T>(list: T[], at: number) =>
  list.toSpliced(at - 1, 2, list[at] as T, list[at - 1] as T);
