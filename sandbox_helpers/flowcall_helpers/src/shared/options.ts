/** Refuses a misspelt option, which would otherwise switch a check off in silence. */
export function checkOptions(helper: string, options: unknown, known: string[]): void {
  if (typeof options !== "object" || options === null) {
    const hint = typeof options === "function" ? " It takes no callback: use `await`." : "";
    throw new TypeError(`${helper}: the options must be an object.${hint}`);
  }
  const unknown = Object.keys(options).find((name) => !known.includes(name));
  if (unknown !== undefined) {
    throw new TypeError(`${helper} has no option "${unknown}". It has ${known.join(", ")}.`);
  }
}

/** Keeps a forgotten `await` from sending "Bearer [object Promise]". */
export function needsAwait<T>(helper: string, promise: Promise<T>): Promise<T> {
  const value = () => {
    throw new TypeError(`${helper} returns a promise: write \`await ${helper}(...)\`.`);
  };
  return Object.defineProperties(promise, { toString: { value }, toJSON: { value } });
}
