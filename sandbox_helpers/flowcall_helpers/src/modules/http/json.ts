import { warn } from "kernel";
import { describe } from "./content";
import type { Body } from "./neighbours";

// Spares the slow reviver for long fractions, and for ids that are sent as text.
const LONG_INTEGER = /(?<![\w".])\d{16,}(?![\w".])/;

/** No message quotes the text: a piece cut from a secret in it would escape masking. */
export function parseJson(text: string, body: Body): unknown {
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
    throw new SyntaxError(`The body of ${describe(body)} ${problem}`);
  }
  if (rounded !== undefined) {
    warn(
      "lossy_value",
      `json() rounded an integer beyond 2^53${rounded && ` at key "${rounded}"`} in ${describe(body)}. ` +
        "To keep every digit, parse text() with a JSON.parse reviver that reads context.source.",
    );
  }
  return value;
}
