/**
 * Loads libraries before any call, for a snapshot, since that takes longer than most calls do.
 *
 * A function must not be able to tell. A library uses and keeps built-ins as it loads, so the
 * preloaded one serves only if the function has changed none of those. Otherwise it is loaded anew.
 *
 * Here the clock stands at 0. lodash reads it as it loads, but only to stop giving its wrappers a
 * `toString` once some 800 have been made in a row.
 */
import { load } from "kernel";
import { table } from "../shared/intact";

type Modules = Record<string, object | undefined>;
type Described = PropertyDescriptor | undefined;

// What the libraries, and the modules that they load, read as they do so.
const GLOBALS = `
  _ __core-js_shared__ Array ArrayBuffer BigInt Buffer clearTimeout DataView Date define Error
  Function global isFinite Map Math Number Object parseFloat parseInt process Promise RangeError
  Reflect RegExp self Set setTimeout String Symbol TypeError Uint8Array WeakMap`
  .trim()
  .split(/\s+/);
const STATICS = [Array, Date, Math, Object, Promise, Reflect, String, Symbol];
const CLASSES = [Array, Function, Map, Object, Promise, RegExp, Set, String, Symbol, WeakMap];
// A property that is added to one of these is inherited by what they make.
const ROOTS = [Object.prototype, Function.prototype, Array.prototype];

const { getOwnPropertyDescriptor: describe, ownKeys } = Reflect;

/** One value for a property: a getter, or what it holds. It differs once that is frozen. */
function gist(property: Described): unknown {
  return property && (property.writable ? property.value : (property.get ?? describe));
}

/** Gives a test of whether the objects' present properties, and the roots, are still as now. */
function remember(owners: object[]): () => boolean {
  const counts = ROOTS.map((root) => ownKeys(root).length);
  const keys = owners.map((owner) =>
    ownKeys(owner).filter((key) => describe(owner, key)?.configurable),
  );
  const gists = owners.map((owner, at) => keys[at].map((key) => gist(describe(owner, key))));
  return () => {
    for (let at = 0; at < ROOTS.length; at++) {
      if (ownKeys(ROOTS[at]).length !== counts[at]) return false;
    }
    for (let at = 0; at < owners.length; at++) {
      const owner = owners[at];
      const own = keys[at];
      const were = gists[at];
      for (let one = 0; one < own.length; one++) {
        if (gist(describe(owner, own[one])) !== were[one]) return false;
      }
    }
    return true;
  };
}

/** Puts a hidden module back. Once the function's code has run, the built-ins are checked first. */
export type Adopt = (name: string, codeHasRun: boolean) => void;

/** Loads the libraries and hides them. */
export function preload(libraries: string[], modules: Modules): Adopt {
  const lazyBuffer = describe(globalThis, "Buffer") as PropertyDescriptor;
  const hidden = table<object>();
  /** For each hidden module, those that were loaded for it, and itself. */
  let needed = table<string[]>();
  // The call will need these helpers too, and cannot tell when they were loaded.
  load("require");
  if (libraries.includes("luxon")) load("intl");
  const known = Object.keys(modules);
  for (const library of libraries) {
    load(library);
    const names = Object.keys(modules).filter((name) => !known.includes(name));
    for (const [at, name] of names.entries()) {
      [hidden[name], needed[name]] = [modules[name], names.slice(0, at + 1)];
      delete modules[name];
    }
  }
  Reflect.defineProperty(globalThis, "Buffer", lazyBuffer);
  const Buffer = (hidden.buffer as typeof import("./buffer") | undefined)?.Buffer;

  const globals = GLOBALS.map((name) => gist(describe(globalThis, name)));
  const areUnchanged = remember([Buffer ?? {}, ...STATICS, ...CLASSES.map((one) => one.prototype)]);
  function isSound(): boolean {
    if (!areUnchanged()) return false;
    for (let at = 0; at < GLOBALS.length; at++) {
      const now = gist(describe(globalThis, GLOBALS[at]));
      if (now === globals[at]) continue;
      if (GLOBALS[at] !== "Buffer" || (Buffer && now !== Buffer)) return false;
    }
    return true;
  }

  /(?:)/.exec(""); // empties `RegExp.lastMatch` and the like

  return (name, codeHasRun) => {
    const names = needed[name];
    if (names && codeHasRun && !isSound()) needed = table();
    else if (names)
      for (let at = 0; at < names.length; at++) modules[names[at]] = hidden[names[at]];
  };
}
