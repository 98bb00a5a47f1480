/** The isolate as a state machine: one input at a time goes in, asks and an ending come out. */

import type { Outcome } from "kernel";
import type { Located } from "../modules/compile/file";
import type { Compiled, Written } from "../modules/compile/program";
import { PACKAGES_NAME } from "../modules/linker/places";
import { ask, begin, deliver, end, flush, isOver, running, scopes, withdraw } from "./asks";
import { compiledModule, evaluateProgram, native, note, serve, sourceOf } from "./bridge";
import { now, performance, RealDate, setTime } from "./clock";
import {
  deepenStacks,
  fail,
  SOURCE_NAME,
  setPlaceFinder,
  setSourceLayout,
  warnOfRejections,
} from "./errors";
import { LAZY_GLOBALS } from "./globals";
import { builtInIntl, watchLocales } from "./intl";
import { encode } from "./json";
import { adoptFirst, defineLazy, load, loadEarly, modules, type Preload, preload } from "./loader";
import { mask, warn } from "./notes";
import { finish, type OutputLimits } from "./output";
import { randomBytes, type Seed, setSeed } from "./randomness";
import { clearUnreferenced, startTimer, stopTimer, TIMER_GLOBALS } from "./timers";
import "./symbols";
import { startTracing, tracedLines } from "./tracing";

type Require = typeof import("../modules/require");

/** Keeps the built-ins that a snapshot lacks; see built_ins.mjs. */
declare function $keepLate(): void;

interface Start {
  program: Compiled;
  inputs: Record<"parameters" | "context" | "staticParameters" | "call", unknown>;
  limits: OutputLimits;
}

interface Input {
  preload?: Preload;
  compile?: Written;
  /** A program to run in place of the start's. */
  traced?: Compiled;
  start?: Start;
  outcome?: Outcome;
  time?: number;
  seed?: Seed;
  quiet?: boolean;
}

// On the source's first line, so that line numbers need no mending. The sandbox's stack.py
// knows how wide the first is.
const WRAPPERS = {
  body: "(({parameters,context,staticParameters,call})=>async function(){",
  module: "(()=>async function(exports,require){",
};

let tracedProgram: Compiled | undefined;

async function start(program: Compiled, { inputs, limits }: Start): Promise<void> {
  try {
    if (program.firstLibraries) adoptFirst(program.firstLibraries);
    running.addresses = program.addresses ?? [];
    const packages = program.hasPackages ? sourceOf(PACKAGES_NAME) : "";
    running.code = program.code + packages;
    const exports: { default: unknown } = { default: undefined };
    if (program.form === "linked") {
      const linker = load<typeof import("../modules/linker")>("linker");
      setPlaceFinder(linker.placeFinder(program, packages));
      const bundle = () => compiledModule(PACKAGES_NAME, packages);
      await linker.link(program, inputs, evaluateProgram, bundle, exports);
    } else {
      const wrapper = WRAPPERS[program.form];
      setSourceLayout(wrapper.length, program.columns);
      const source = `${wrapper}${program.code}\n})\n//# sourceURL=${SOURCE_NAME}`;
      const main = evaluateProgram(source)(inputs) as (...args: unknown[]) => unknown;
      if (program.form === "body") exports.default = main;
      else await main(exports, (name: string) => load<Require>("require").require(name));
    }
    const exported = exports.default;
    if (typeof exported !== "function")
      throw new TypeError("The default export must be a function");
    const returned = await exported(inputs);
    running.beforeReturn?.();
    clearUnreferenced();
    finish(returned, limits);
  } catch (error) {
    fail(error);
  }
}

function compile(written: Written): string {
  try {
    const compiler = load<typeof import("../modules/compile")>("compile");
    return encode({ compiled: compiler.compile(written) });
  } catch (error) {
    const { message, file, line, column } = error as Located;
    return encode({ failed: { code: "syntax_error", message, file, line, column } });
  }
}

function receive(text: string): void {
  // Without a prototype, a member that is missing cannot be one that the function put there.
  const input: Input = Object.setPrototypeOf(JSON.parse(text), null);
  if (input.time) setTime(input.time);
  if (input.seed) setSeed(input.seed);
  if (input.quiet !== undefined) running.replaying = input.quiet;
  if (input.outcome) deliver(Object.setPrototypeOf(input.outcome, null));
  else if (input.start) start(tracedProgram ?? input.start.program, input.start);
  else if (input.compile) end(compile(input.compile));
  else if (input.preload) preload(input.preload);
  else if (input.traced) {
    tracedProgram = input.traced;
    startTracing();
  }
}

function endStep(): string {
  if (isOver()) warnOfRejections();
  return flush(tracedLines());
}

// These, and those that `wake` removes, could tell real time, see the garbage collector or
// escape the memory limit.
Reflect.deleteProperty(globalThis, "WeakRef");
Reflect.deleteProperty(globalThis, "FinalizationRegistry");

/** The rest of the setting up, which concerns what V8 adds to a context after its snapshot. */
function wake(): void {
  $keepLate();
  deepenStacks();
  Reflect.deleteProperty(globalThis, "WebAssembly");
  Reflect.deleteProperty(globalThis, "SharedArrayBuffer");
  Reflect.deleteProperty(globalThis, "Atomics");
  // V8 builds Temporal when its global is read or redefined, which most calls can be spared.
  Reflect.deleteProperty(globalThis, "Temporal");
  defineLazy("Temporal", "temporal");
}

Object.assign(globalThis, { performance, self: globalThis, global: globalThis }, TIMER_GLOBALS);
for (const module in LAZY_GLOBALS) {
  for (const name of LAZY_GLOBALS[module]) defineLazy(name, module);
}
modules.kernel = {
  ask,
  begin,
  builtInIntl,
  encode,
  fail,
  load,
  mask,
  native,
  note,
  now,
  program: running,
  randomBytes,
  RealDate,
  scopes,
  startTimer,
  stopTimer,
  warn,
  watchLocales,
  withdraw,
} satisfies typeof import("kernel");
loadEarly();
serve({ wake, receive, flush: endStep });
