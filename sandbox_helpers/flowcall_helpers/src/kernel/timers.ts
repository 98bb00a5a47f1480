import { ask, begin, withdraw } from "./asks";
import { guarded } from "./errors";

const LONGEST_DELAY = 2 ** 31 - 1;
const settled = Promise.resolve();

/** A timer's id is its first ask's. An interval asks anew for each round. */
const currentAsk = new Map<unknown, number>();

function whole(delay: unknown): number {
  const ms = Math.trunc(Number(delay));
  return ms > 0 && ms <= LONGEST_DELAY ? ms : 0;
}

function checked<T>(callback: T): T {
  if (typeof callback !== "function") throw new TypeError("The callback must be a function");
  return callback;
}

export function startTimer(
  callback: () => unknown,
  delayMs: unknown,
  background = false,
  repeat = false,
): number {
  const request = { delay: Math.max(whole(delayMs), repeat ? 1 : 0), background };
  const fire = () => {
    if (repeat) currentAsk.set(id, begin("timer", request, fire));
    else currentAsk.delete(id);
    guarded(callback);
  };
  const id = begin("timer", request, fire);
  currentAsk.set(id, id);
  return id;
}

export function stopTimer(id: unknown): void {
  withdraw(currentAsk.get(id) ?? 0);
  currentAsk.delete(id);
}

type Callback = (...args: unknown[]) => unknown;

const timer =
  (repeat: boolean) =>
  (callback: Callback, delay?: unknown, ...args: unknown[]) =>
    startTimer(checked(callback).bind(undefined, ...args), delay, false, repeat);

export const timers = {
  setTimeout: timer(false),
  setInterval: timer(true),
  setImmediate: (callback: Callback, ...args: unknown[]) => timer(false)(callback, 0, ...args),
  clearTimeout: stopTimer,
  clearInterval: stopTimer,
  clearImmediate: stopTimer,
  sleep: (delay: unknown) => ask("timer", { delay: whole(delay) }).outcome,
  queueMicrotask(callback: Callback) {
    checked(callback);
    settled.then(() => guarded(callback));
  },
};
