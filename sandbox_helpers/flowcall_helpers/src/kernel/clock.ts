/** Every way to read the time reads the host's clock. */
import { defineLazy, load } from "./loader";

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

// Intl and Temporal have clocks of their own, which are replaced when they are first used.
const clocks = () => load<typeof import("../modules/clocks")>("clocks");
const builtInIntl = Intl;
defineLazy("Intl", () => clocks().patchIntl(builtInIntl));
// V8 builds Temporal when its global is read or redefined, which is a tenth of an isolate's cost.
Reflect.deleteProperty(globalThis, "Temporal");
defineLazy("Temporal", () => clocks().makeTemporal(new RealDate(0)));
