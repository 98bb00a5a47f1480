/** What the compiler is given, and what it gives. */
import type { Doubt } from "./doubts";
import type { Columns } from "./edits";
import type { Expectation } from "./expectations";
import type { Language, Place } from "./file";

export interface Written {
  source: string;
  language: Language;
  traced?: boolean;
  sourceName?: string;
  /** Given, even if empty, for a function with modules or packages. */
  modules?: Record<string, string>;
  packages?: { imports: Record<string, string[] | null>; requires: string[] };
}

export interface Compiled {
  /** A `linked` program's code is a list with a function for each of its `files`. */
  form: "body" | "module" | "linked";
  code: string;
  events: { name: string; file?: string; line: number }[];
  doubts: (Omit<Doubt, "offset"> & Place)[];
  expectations: (Expectation & Place)[];
  columns?: Columns;
  addresses?: string[];
  /** See first_libraries.ts. */
  firstLibraries?: string[];
  /** The source is the first. */
  files?: LinkedFile[];
  /** The host adds this, and gives the packages' bundle to the sandbox process. */
  hasPackages?: boolean;
}

/** A file by its index, or a library or package by its name. */
export type Target = number | string;

export interface LinkedFile {
  name: string;
  /** `awaiting` is a module with a top-level `await`. JSON becomes `commonjs`. */
  kind: "body" | "module" | "awaiting" | "commonjs";
  /** How many lines of the program come before its first. */
  after: number;
  columns: Columns;
  /** What must run before it, in order, with the line and column of each import. */
  needs: [target: Target, line: number, column: number][];
  /** Imports that are read anew on each use, by local name. Null stands for the namespace. */
  live: [local: string, target: Target, name: string | null][];
  /** What it exports from elsewhere. */
  forwards: [exported: string, target: Target, name: string | null][];
  /** What it exports all of, where only running that tells the names. */
  spreads: Target[];
}
