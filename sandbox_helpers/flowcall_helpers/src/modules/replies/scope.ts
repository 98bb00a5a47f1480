/**
 * A scope is a stretch of time: whatever is asked before its function settles belongs to it.
 * JavaScript cannot tell which of two running functions is asking, so scopes must nest.
 */
import { scopes } from "kernel";

interface Open {
  address: string;
  /** Its function has returned a promise and has not run since, so no caller can be inside it. */
  suspended: boolean;
}

const open: Open[] = [];

function overlap(first: string, second: string): Error {
  return new Error(
    `The scopes "${first}" and "${second}" overlap in time. Await one before the other begins.`,
  );
}

export function scope<T>(address: string, run: () => T): T {
  if (typeof address !== "string" || typeof run !== "function") {
    throw new TypeError('scope takes an address and a function: scope("billing", askAddress).');
  }
  const outer = open.at(-1);
  if (outer?.suspended) throw overlap(outer.address, address);

  const own = { address, suspended: false };
  // Queued before `run` can queue anything of its own.
  Promise.resolve().then(() => {
    own.suspended = false;
  });
  open.push(own);
  scopes.push(address);
  const leave = (): Open | undefined => {
    const at = open.indexOf(own);
    open.splice(at, 1);
    scopes.splice(at, 1);
    return open[at];
  };
  const finish = (value: unknown) => {
    const outliving = leave();
    if (outliving) throw overlap(address, outliving.address);
    return value;
  };
  const abandon = (error: unknown): never => {
    leave();
    throw error;
  };

  let returned: unknown;
  try {
    returned = run();
  } catch (error) {
    abandon(error);
  }
  if (!(returned instanceof Promise)) return finish(returned) as T;
  own.suspended = true;
  return returned.then(finish, abandon) as T;
}
