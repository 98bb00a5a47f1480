const TYPES = [Error, TypeError, RangeError, SyntaxError, ReferenceError];

/** The stack of a built-in error that Node would print as it is; undefined for any other value. */
export function plainStack(value: object): string | undefined {
  const type = TYPES.find((candidate) => candidate.prototype === Object.getPrototypeOf(value));
  if (!type || "cause" in value || "errors" in value) return undefined;
  const { name, message, stack = "" } = value as Error;
  const heading = message ? `${name}: ${message}` : name;
  // Node folds repeated frames in a stack of over ten.
  const hasFewFrames = /^(\n {4}at.*){1,10}$/.test(stack.slice(heading.length));
  return name === type.name && stack.startsWith(heading) && hasFewFrames ? stack : undefined;
}
