/** Loads Node's `inspect`, which reads globals that an isolate does not have. */
import { load } from "kernel";

interface Library {
  inspect(value: unknown, options: object): string;
  formatWithOptions(options: object, ...values: unknown[]): string;
  getStringWidth(text: string): number;
}

declare const require: (name: string) => Library;

function loadLibrary(): Library {
  const lent = {
    Atomics: {},
    FinalizationRegistry: class {},
    WeakRef: class {},
    URL: load<typeof import("../url")>("url").URL,
  };
  const before = Object.entries(lent).map(([name, value]) => {
    const descriptor = Object.getOwnPropertyDescriptor(globalThis, name);
    Reflect.defineProperty(globalThis, name, { value, configurable: true });
    return [name, descriptor] as const;
  });
  try {
    const loaded = require("node-inspect-extracted");
    loaded.inspect(new (class {})(), {}); // it looks for URL at the first instance of a class
    return loaded;
  } finally {
    for (const [name, descriptor] of before) {
      if (descriptor) Reflect.defineProperty(globalThis, name, descriptor);
      else Reflect.deleteProperty(globalThis, name);
    }
  }
}

export const library = loadLibrary();
