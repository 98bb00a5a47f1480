/** Lists of names and values: Headers, URLSearchParams and FormData. */

export abstract class Pairs<Value> {
  abstract entries(): IterableIterator<[string, Value]>;

  *keys(): IterableIterator<string> {
    for (const [name] of this.entries()) yield name;
  }

  *values(): IterableIterator<Value> {
    for (const [, value] of this.entries()) yield value;
  }

  forEach(visit: (value: Value, name: string, self: this) => void, receiver?: unknown): void {
    for (const [name, value] of this.entries()) visit.call(receiver, value, name, this);
  }

  [Symbol.iterator](): IterableIterator<[string, Value]> {
    return this.entries();
  }
}

/** The pairs of a constructor's argument: an iterable of `[name, value]`, or a record. */
export function readPairs(init: object, owner: string): unknown[][] {
  if (!(Symbol.iterator in init)) return Object.entries(init);
  return Array.from(init as Iterable<Iterable<unknown>>, (item) => {
    const pair = typeof item === "object" && item ? Array.from(item) : [];
    if (pair.length !== 2) throw new TypeError(`Each item for ${owner} must be [name, value]`);
    return pair;
  });
}

/** The list with `pair` in place of the first of its name, or at the end, and no other of it. */
export function withPair<Value>(list: [string, Value][], pair: [string, Value]): [string, Value][] {
  const first = list.findIndex(([name]) => name === pair[0]);
  const others = list.filter(([name]) => name !== pair[0]);
  others.splice(first < 0 ? others.length : first, 0, pair);
  return others;
}
