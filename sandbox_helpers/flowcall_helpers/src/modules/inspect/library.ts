/** Loads Node's `inspect`, which captures built-ins as it loads, and is lent some for that moment. */
import { load } from "kernel";
import { isHugeList } from "../../shared/layout";

interface Library {
  inspect(value: unknown, options: object): string;
  formatWithOptions(options: object, ...values: unknown[]): string;
  getStringWidth(text: string): number;
}

declare const require: (name: string) => Library;

/** Sets a property, and returns a way to put back what was there. */
function lend(owner: object, name: string, value: unknown): () => void {
  const before = Object.getOwnPropertyDescriptor(owner, name);
  Reflect.defineProperty(owner, name, { value, configurable: true });
  return () =>
    before ? Reflect.defineProperty(owner, name, before) : Reflect.deleteProperty(owner, name);
}

function loadLibrary(): Library {
  const describeAll = Object.getOwnPropertyDescriptors;
  const loans = [
    // An isolate has none of these three. The library only needs them to exist.
    lend(globalThis, "Atomics", {}),
    lend(globalThis, "FinalizationRegistry", class {}),
    lend(globalThis, "WeakRef", class {}),
    lend(globalThis, "URL", load<typeof import("../url")>("url").URL),
    // This is how it searches a list for named properties.
    lend(Object, "getOwnPropertyDescriptors", (list: object) =>
      isHugeList(list) ? {} : describeAll(list),
    ),
  ];
  try {
    const loaded = require("node-inspect-extracted");
    loaded.inspect(Object.create(null), {}); // it captures URL at the first object of no known kind
    return loaded;
  } finally {
    for (const giveBack of loans) giveBack();
  }
}

export const library = loadLibrary();
