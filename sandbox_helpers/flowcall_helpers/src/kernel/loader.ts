/** Evaluates a module's bundle the first time it is needed. */
import type { Adopt } from "../modules/preloading";
import { table } from "../shared/intact";
import { compiledModule, earlyModules, evaluate, type Module } from "./bridge";

/** The built-ins as they were before the function ran; see built_ins.mjs. */
declare const $kept: object;

/** Each module's exports. One that has no bundle can be put here, for `load` to find. */
export const modules = table<object>();

let compiled: (name: string) => Module = compiledModule;
let adopt: Adopt | undefined;

export interface Preload {
  libraries: string[];
  /** Of every module that they need, since no process answers while a snapshot is made. */
  sources: Record<string, string>;
}

/** Loads libraries for a snapshot. */
export function preload({ libraries, sources }: Preload): void {
  compiled = (name) => evaluate(sources[name]);
  adopt = load<typeof import("../modules/preloading")>("preloading").preload(libraries, modules);
  compiled = compiledModule;
}

/** Takes these from the snapshot, if it has them. Call it before any code of the function runs. */
export function adoptFirst(libraries: string[]): void {
  for (const name of libraries) adopt?.(name, false);
}

/** Loads the helpers that most calls use, so that every snapshot holds them. */
export function loadEarly(): void {
  compiled = (name) => earlyModules[name];
  Object.keys(earlyModules).forEach(load);
  compiled = compiledModule;
}

export function load<T>(name: string): T {
  if (!modules[name]) adopt?.(name, true);
  // Kept only once it has run, since a stack overflow must not leave half a module behind.
  if (!modules[name]) {
    const module = { $kept, exports: {} };
    compiled(name)(module, module.exports, load);
    modules[name] = module.exports;
  }
  return modules[name] as T;
}

function settle(name: string, value: unknown): unknown {
  const property = { __proto__: null, value, writable: true, configurable: true };
  Reflect.defineProperty(globalThis, name, property);
  return value;
}

/** Defines a global that a module exports. It loads on first use, and can be overwritten. */
export function defineLazy(name: string, module: string): void {
  Reflect.defineProperty(globalThis, name, {
    configurable: true,
    get: () => settle(name, load<Record<string, unknown>>(module)[name]),
    set: (value) => settle(name, value),
  });
}
