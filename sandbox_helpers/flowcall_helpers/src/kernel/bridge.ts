// The isolate's half of the link to its sandbox process; the other is sandbox/child/bridge.py.
// What asks the process, such as `native`, works inside a step, not while the kernel loads.

/** In scope for the kernel's bundle alone. The process holds `entry` by handle, never by name. */
declare const sandbox: { entry?: (this: unknown) => unknown; early: Record<string, Module> };

/** The helpers that come with the kernel, yet to be run. */
export const earlyModules = sandbox.early;

// Text crosses as UTF-16 through one small buffer, a piece at a time. The two words before it
// say what the piece is and how long. The process sets the byte after it when a promise is rejected.
const PIECE = 8192;
const MAX_LENGTH = 32 * 1024 * 1024;
const MORE = 0;
const NOTE = 1;
const NATIVE = 2;
const MODULE = 3;
const NEXT = 4;
const FAILED = 5;
const REJECTION = 6;
const SOURCE = 7;
const SPOILT = 8;
const PROGRAM = 9;
const FIRST = 16;
const HANDOVER = "flowcall:handover";

// Captured now, because authors' code may replace any of them.
const { apply, deleteProperty } = Reflect;
const globals = globalThis as Record<string, unknown>;
// biome-ignore lint/security/noGlobalEval: evaluating source is what the kernel is for
export const evaluate: (source: string) => (...args: unknown[]) => unknown = eval;
const { parse, stringify } = JSON;
const { fromCharCode } = String;
const { min } = Math;
const { setPrototypeOf } = Object;
const codeAt = Function.prototype.call.bind(String.prototype.charCodeAt);
const Units = Uint16Array;
const Refusal = TypeError;
const TooLong = RangeError;

const buffer = new ArrayBuffer(8 + 2 * PIECE + 1);
const head = new Int32Array(buffer, 0, 2);
const units = new Units(buffer, 8, PIECE);
const rejected = new Uint8Array(buffer, 8 + 2 * PIECE);
let signal: () => void;

function send(kind: number, text: string): void {
  const { length } = text;
  if (length > MAX_LENGTH) throw new TooLong("The data is over the limit of 32 MB");
  let at = 0;
  do {
    const first = at === 0 ? FIRST : 0;
    const count = min(length - at, PIECE);
    for (let i = 0; i < count; i++) units[i] = codeAt(text, at++);
    head[0] = first | (at < length ? MORE : kind);
    head[1] = count;
    signal();
  } while (at < length);
}

function exchange(kind: number, request: string): string {
  send(kind, request);
  let text = "";
  for (;;) {
    text += apply(fromCharCode, null, new Units(buffer, 8, head[1]));
    if (head[0] === FAILED) throw new Refusal(text);
    if (head[0] !== MORE) return text;
    head[0] = NEXT;
    signal();
  }
}

interface Kernel {
  /** Runs once in each context, before any call's input. What ran before may be from a snapshot. */
  wake?(): void;
  receive(input: string): void;
  flush(): string;
}

/** Hands the kernel to the process, which calls `receive` for each input and then `flush`. */
export function serve(kernel: Kernel): void {
  // The argument travels as `this`: the one place where mini-racer can put a value without
  // waiting for this thread.
  sandbox.entry = function () {
    if (typeof this === "string") return this ? void kernel.receive(this) : kernel.flush();
    if (typeof this === "function") signal = this as () => void;
    else kernel.wake?.();
    return buffer;
  };
}

/** Sends one line of JSON text that reaches the host even if this step never ends. */
export function note(text: string): void {
  send(NOTE, text);
}

/** Calls a function of sandbox/child/natives. What it refuses is thrown as a TypeError. */
export function native<T>(name: string, ...args: unknown[]): T {
  // Without a prototype the list has no `toJSON` that authors' code could have planted.
  return parse(exchange(NATIVE, `${name} ${stringify(setPrototypeOf(args, null))}`));
}

export type Module = (module: unknown, exports: unknown, require: unknown) => void;

/** A helper or the packages, yet to be run. It comes from source only if there is no better way. */
export function compiledModule(name: string, source?: string): Module {
  return exchange(MODULE, name) ? (takeHandover() as Module) : evaluate(source ?? sourceOf(name));
}

/** Evaluates the function's program, which an isolate compiles only once. Call it before that runs. */
export function evaluateProgram(source: string): (...args: unknown[]) => unknown {
  globals[HANDOVER] = source; // quicker than through the buffer
  const isEvaluated = exchange(PROGRAM, "");
  const value = takeHandover() as () => unknown;
  return isEvaluated ? value : evaluate(source);
}

export function sourceOf(name: string): string {
  return exchange(SOURCE, name) || (takeHandover() as string);
}

/** Tells the process that this call leaves something in the isolate, which must serve no other. */
export function spoil(): void {
  exchange(SPOILT, "");
}

/** The next rejected promise that nothing handles. Only the process can know of those. */
export function unhandledRejection(): { reason: unknown } | undefined {
  return rejected[0] && exchange(REJECTION, "") ? { reason: takeHandover() } : undefined;
}

function takeHandover(): unknown {
  const value = globals[HANDOVER];
  deleteProperty(globals, HANDOVER);
  return value;
}
