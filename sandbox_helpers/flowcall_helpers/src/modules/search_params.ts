import { load } from "kernel";
import { Pairs, readPairs, withPair } from "../shared/pairs";
import { defineInterface, wellFormed } from "../shared/web_interface";

type Pair = [string, string];

function decode(text: string): string {
  const spaced = text.replaceAll("+", " ");
  try {
    return decodeURIComponent(spaced);
  } catch {
    // Unlike decodeURIComponent, a query keeps a stray "%" and survives bytes that are not UTF-8.
    const { decodeUtf8 } = load<typeof import("./encoding")>("encoding");
    return spaced.replace(/(?:%[\da-f]{2})+/gi, (run) =>
      decodeUtf8(Uint8Array.fromHex(run.replaceAll("%", ""))),
    );
  }
}

function encode(text: string): string {
  return encodeURIComponent(text)
    .replaceAll("%20", "+")
    .replaceAll("!", "%21")
    .replaceAll("'", "%27")
    .replaceAll("(", "%28")
    .replaceAll(")", "%29")
    .replaceAll("~", "%7E");
}

function parse(query: string): Pair[] {
  return (query[0] === "?" ? query.slice(1) : query)
    .split("&")
    .filter(Boolean)
    .map((item) => {
      const at = item.indexOf("=");
      return at < 0 ? [decode(item), ""] : [decode(item.slice(0, at)), decode(item.slice(at + 1))];
    });
}

/** Makes `params` show a URL's query, and report each change to it. */
export let follow: (params: URLSearchParams, query: string, onChange: () => void) => void;

export class URLSearchParams extends Pairs<string> {
  #list: Pair[];
  #onChange?: () => void;

  static {
    follow = (params, query, onChange) => {
      params.#list = parse(query);
      params.#onChange = onChange;
    };
  }

  constructor(init: unknown = "") {
    super();
    this.#list =
      typeof init === "object"
        ? readPairs(init ?? [], "URLSearchParams").map((pair) => pair.map(wellFormed) as Pair)
        : parse(wellFormed(init));
  }

  get size(): number {
    return this.#list.length;
  }

  append(name: string, value: unknown): void {
    this.#list.push([wellFormed(name), wellFormed(value)]);
    this.#onChange?.();
  }

  delete(name: string, value?: unknown): void {
    const matches = matcher(name, value);
    this.#list = this.#list.filter((pair) => !matches(pair));
    this.#onChange?.();
  }

  get(name: string): string | null {
    return this.#list.find(matcher(name))?.[1] ?? null;
  }

  getAll(name: string): string[] {
    return this.#list.filter(matcher(name)).map((pair) => pair[1]);
  }

  has(name: string, value?: unknown): boolean {
    return this.#list.some(matcher(name, value));
  }

  set(name: string, value: unknown): void {
    this.#list = withPair(this.#list, [wellFormed(name), wellFormed(value)]);
    this.#onChange?.();
  }

  sort(): void {
    this.#list.sort(([a], [b]) => (a < b ? -1 : a > b ? 1 : 0));
    this.#onChange?.();
  }

  *entries(): IterableIterator<Pair> {
    for (let index = 0; index < this.#list.length; index++) yield [...this.#list[index]];
  }

  toString(): string {
    return this.#list.map((pair) => `${encode(pair[0])}=${encode(pair[1])}`).join("&");
  }
}

function matcher(name: unknown, value?: unknown): (pair: Pair) => boolean {
  const wantedName = wellFormed(name);
  const wanted = value === undefined ? value : wellFormed(value);
  return (pair) => pair[0] === wantedName && (wanted === undefined || pair[1] === wanted);
}

defineInterface(URLSearchParams, "URLSearchParams", (params, show) => {
  const pairs = Array.from(params, (pair) => pair.map(show).join(" => "));
  return pairs.length ? `{ ${pairs.join(", ")} }` : "{}";
});
