import { applyPatch, structuredPatch } from "diff";
import { isObject, isSame, own } from "../api/json";

class Overlap extends Error {}

/** Both people's changes to `base`, or null where they touch the same part. */
export function merge<T>(base: T, mine: T, theirs: T): T | null {
  try {
    return mergeValues(base, mine, theirs) as T;
  } catch (error) {
    if (error instanceof Overlap) return null;
    throw error;
  }
}

function mergeValues(base: unknown, mine: unknown, theirs: unknown): unknown {
  if (isSame(base, theirs) || isSame(mine, theirs)) return mine;
  if (isSame(base, mine)) return theirs;
  if (isObject(mine) && isObject(theirs)) {
    const was = isObject(base) ? base : {};
    const keys = new Set([...Object.keys(theirs), ...Object.keys(mine)]);
    const entries = [...keys].map((key) => [
      key,
      mergeValues(own(was, key), own(mine, key), own(theirs, key)),
    ]);
    return Object.fromEntries(entries.filter(([, value]) => value !== undefined));
  }
  if (Array.isArray(mine) && Array.isArray(theirs)) {
    const was = Array.isArray(base) ? base : [];
    const onlyAdds = (list: unknown[]) => isSame(list.slice(0, was.length), was);
    const added = mine.slice(was.length).filter((item) => !theirs.some((one) => isSame(one, item)));
    if (onlyAdds(mine) && onlyAdds(theirs)) return [...theirs, ...added];
  }
  if (typeof base === "string" && typeof mine === "string" && typeof theirs === "string") {
    const apply = (edited: string, onto: string) =>
      applyPatch(onto, structuredPatch("", "", base, edited, "", "", { context: 1 }));
    // Where the order of the two edits matters, they overlap.
    const merged = apply(mine, theirs);
    if (merged !== false && merged === apply(theirs, mine)) return merged;
  }
  throw new Overlap();
}
