/** Every way to read the time reads the host's clock. */
import { load } from "./loader";

let current = 0;
let origin = 0;

export const now = (): number => current;

export function setTime(time: number): void {
  origin ||= time;
  current = time;
}

const { construct } = Reflect;
const RealDate = Date;
RealDate.now = now;
globalThis.Date = RealDate.prototype.constructor = new Proxy(RealDate, {
  apply: () => `${new RealDate(current)}`,
  construct: (target, args, subclass) =>
    construct(target, args.length ? args : [current], subclass),
});

export const performance = {
  now: () => current - origin,
  get timeOrigin() {
    return origin;
  },
};

/** Intl and Temporal have clocks of their own, which are replaced when they are first used. */
export function withHostClock(name: "Intl" | "Temporal"): () => unknown {
  const builtIn = globalThis[name];
  return () => load<typeof import("../modules/clocks")>("clocks")[name](builtIn as never);
}
