/** Makes functions that authors expect, and that are left out, say what to use instead. */
export function leaveOut(target: object, names: string[], fail: (name: string) => unknown): void {
  for (const name of names) {
    // A plain function, so that `new` gets the message too.
    const value = function leftOut() {
      return fail(name);
    };
    Object.defineProperty(target, name, { value, writable: true, configurable: true });
  }
}
