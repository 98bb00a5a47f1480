/** Turns what a function returned into JSON, and says what was lost on the way. */
import { end } from "./asks";
import { encode, stringify, wellFormed } from "./json";
import { warn } from "./notes";

export interface OutputLimits {
  bytes: number;
  depth: number;
}

const MOST_WARNINGS = 20;
const { isArray } = Array;
const { getPrototypeOf, prototype: plainObject } = Object;

function lossyKind(value: unknown, original: unknown): string | undefined {
  if (typeof value === "number") return Number.isFinite(value) ? undefined : `${value}`;
  if (typeof value === "function" || typeof value === "symbol") return `a ${typeof value}`;
  if (value === null) return original instanceof Date ? "an invalid Date" : undefined;
  if (typeof value !== "object" || isArray(value) || getPrototypeOf(value) === plainObject) return;
  const type = plainObject.toString.call(value).slice(8, -1);
  if (/^(Object|String|Number|Boolean)$/.test(type)) return;
  if (type === "Promise") return "a Promise (is an await missing?)";
  return `${/^[AEIO]/.test(type) ? "an" : "a"} ${type}`;
}

export function finish(returned: unknown, limits: OutputLimits): void {
  const holders: unknown[] = [];
  const keys: string[] = [];
  let warnings = 0;

  const pathTo = (key: string) =>
    [...keys, key]
      .map((part, at) => (at === 0 ? "" : isArray(holders[at - 1]) ? `[${part}]` : `.${part}`))
      .join("")
      .replace(/^\./, "") || "The returned value";

  // The first ending stands, so the throw that follows it only stops the walk.
  const refuse = (code: string, message: string) => end(encode({ failed: { code, message } }));

  function replacer(this: Record<string, unknown>, key: string, value: unknown): unknown {
    if (typeof value === "string") return value;
    if (typeof value === "bigint") return `${value}`;
    while (holders.length > 0 && holders[holders.length - 1] !== this) {
      holders.pop();
      keys.pop();
    }
    const lossy = lossyKind(value, value === null && this[key]);
    if (lossy && warnings++ < MOST_WARNINGS) {
      warn("lossy_value", `${pathTo(key)} is ${lossy}, which JSON cannot hold.`);
    }
    if (typeof value !== "object" || value === null) return value;
    if (holders.includes(value)) {
      throw refuse("invalid_output", `${pathTo(key)} is a cycle: it refers to what contains it.`);
    }
    if (holders.length > limits.depth) {
      const message = `The output is more than ${limits.depth} levels deep, which is the limit.`;
      throw refuse("limit_exceeded", message);
    }
    holders.push(value);
    keys.push(key);
    return value;
  }

  // A function or symbol would vanish and pass for returning nothing.
  const json = stringify(returned, replacer) ?? (returned === undefined ? "null" : '""');
  end(
    json.length > limits.bytes ? `{"oversize":${json.length}}` : `{"returned":${wellFormed(json)}}`,
  );
}
