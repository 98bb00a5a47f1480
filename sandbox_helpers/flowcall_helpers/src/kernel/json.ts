// Captured before any author's code runs.
export const { parse, stringify } = JSON;

const ESCAPED_BACKSLASH_OR_SURROGATE = /\\(?:\\|ud[89a-f]..)/g;

/** JSON escapes only unpaired surrogates, so each escaped one becomes U+FFFD. */
export function wellFormed(json: string): string {
  return json.includes("\\ud")
    ? json.replace(ESCAPED_BACKSLASH_OR_SURROGATE, (found) => (found.length > 2 ? "\ufffd" : found))
    : json;
}

export function encode(value: unknown): string {
  return wellFormed(stringify(value));
}
