import { load } from "kernel";
import { domError } from "../shared/dom_error";
import type { Blob, File } from "./blob";

type Copies = Map<unknown, unknown>;
type ViewType = new (buffer: unknown, offset: number, length: number) => object;

const ERROR_TYPES = [EvalError, RangeError, ReferenceError, SyntaxError, TypeError, URIError];
const BOXES = ["Boolean", "Number", "String", "BigInt"];
const UNCLONEABLE =
  /^(Promise|Weak|Symbol|URL|Headers|Request|Response|FormData|Abort|Temporal\.|Intl\.)|(Generator|Iterator)$/;

const blob = () => load<typeof import("./blob")>("blob");

function refuse(what: string): never {
  throw domError("DataCloneError", `${what} could not be cloned`);
}

function define(target: object, key: string, value: unknown, enumerable: boolean): void {
  Object.defineProperty(target, key, { value, enumerable, writable: true, configurable: true });
}

/** The copy of an object that has no properties or entries to walk; undefined for the others. */
function copyLeaf(value: object, tag: string, copies: Copies): object | undefined {
  if (value instanceof Date) return new Date(value.getTime());
  if (value instanceof RegExp) return new RegExp(value.source, value.flags);
  if (value instanceof ArrayBuffer) {
    return value.detached ? refuse("A detached ArrayBuffer") : value.slice();
  }
  if (ArrayBuffer.isView(value)) {
    const View = (globalThis as unknown as Record<string, ViewType>)[tag];
    const length = value instanceof DataView ? value.byteLength : (value as Uint8Array).length;
    return new View(copy(value.buffer, copies), value.byteOffset, length);
  }
  if (BOXES.includes(tag)) return Object(value.valueOf());
  if (tag === "Blob") return new (blob().Blob)([value], value as Blob);
  if (tag === "File") return new (blob().File)([value], (value as File).name, value as File);
  if (tag === "DOMException") return domError((value as Error).name, (value as Error).message);
  return UNCLONEABLE.test(tag) ? refuse(`#<${tag}>`) : undefined;
}

function emptyLike(value: object): object {
  if (Array.isArray(value)) return new Array(value.length);
  if (value instanceof Map) return new Map();
  if (value instanceof Set) return new Set();
  if (!(value instanceof Error)) return {};
  return new (ERROR_TYPES.find((type) => type.name === value.name) ?? Error)();
}

function fill(target: object, source: object, copies: Copies): void {
  if (source instanceof Map && target instanceof Map) {
    for (const [key, item] of [...source]) target.set(copy(key, copies), copy(item, copies));
  } else if (source instanceof Set && target instanceof Set) {
    for (const item of [...source]) target.add(copy(item, copies));
  } else if (source instanceof Error) {
    for (const key of ["message", "stack", "cause"] as const) {
      if (Object.hasOwn(source, key)) define(target, key, copy(source[key], copies), false);
    }
  } else {
    for (const [key, item] of Object.entries(source)) {
      // Assigning is much faster, but would run an inherited setter such as __proto__.
      if (key in target) define(target, key, copy(item, copies), true);
      else (target as Record<string, unknown>)[key] = copy(item, copies);
    }
  }
}

function copy(value: unknown, copies: Copies): unknown {
  if (typeof value === "function" || typeof value === "symbol") refuse(`A ${typeof value}`);
  if (typeof value !== "object" || !value) return value;
  if (copies.has(value)) return copies.get(value);
  const tag = Object.prototype.toString.call(value).slice(8, -1);
  const leaf = tag === "Object" || tag === "Array" ? undefined : copyLeaf(value, tag, copies);
  const target = leaf ?? emptyLike(value);
  copies.set(value, target);
  if (!leaf) fill(target, value, copies);
  return target;
}

export function structuredClone<T>(value: T, options?: { transfer?: Iterable<unknown> } | null): T {
  const moved = Array.from(options?.transfer ?? [], (item) => {
    if (item instanceof ArrayBuffer && !item.detached) return item;
    throw domError("DataCloneError", "Only an ArrayBuffer that is not detached can be transferred");
  });
  const result = copy(value, new Map()) as T;
  for (const buffer of moved) if (!buffer.detached) buffer.transfer(0);
  return result;
}
