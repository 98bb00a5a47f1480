import { warn } from "kernel";

// Most bodies hold no long number, and a reviver makes parsing several times slower.
const LONG_INTEGER = /(?<![\w".])\d{16,}(?![\w".])/;

/** Parses a body. `origin` says which one, since no message may quote a piece of a secret in it. */
export function parseJson(text: string, origin: () => string): unknown {
  let rounded: string | undefined;
  const watch = (key: string, value: unknown, context?: { source?: string }) => {
    if (typeof value === "number" && !Number.isSafeInteger(value)) {
      const source = context?.source ?? "";
      if (source !== `${value}` && /^-?\d+$/.test(source)) rounded ??= key;
    }
    return value;
  };
  let value: unknown;
  try {
    value = JSON.parse(text, LONG_INTEGER.test(text) ? watch : undefined);
  } catch (error) {
    if (!(error instanceof SyntaxError)) throw error;
    const place = / at position \d+/.exec(error.message)?.[0] ?? "";
    const problem = text ? `is not valid JSON${place}. Read it with text()` : "is empty, not JSON";
    throw new SyntaxError(`The body of ${origin()} ${problem}`);
  }
  if (rounded !== undefined) {
    warn(
      "lossy_value",
      `json() rounded an integer beyond 2^53${rounded && ` at key "${rounded}"`} in ${origin()}. ` +
        "To keep every digit, parse text() with a JSON.parse reviver that reads context.source.",
    );
  }
  return value;
}
