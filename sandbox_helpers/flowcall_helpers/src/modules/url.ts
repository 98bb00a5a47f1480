import { load, native } from "kernel";
import { parseUrl, SETTABLE_PARTS, tryParseUrl, type UrlParts } from "../shared/url_parts";
import { defineInterface, fields, wellFormed } from "../shared/web_interface";
import type { URLSearchParams as Params } from "./search_params";

const { follow, URLSearchParams } = load<typeof import("./search_params")>("search_params");

export { URLSearchParams };

export class URL {
  declare protocol: string;
  declare username: string;
  declare password: string;
  declare host: string;
  declare hostname: string;
  declare port: string;
  declare pathname: string;
  declare search: string;
  declare hash: string;

  #parts: UrlParts;
  #params?: Params;
  // The query is rewritten only after searchParams changed, so a signed URL stays as written.
  #paramsChanged = false;

  static {
    for (const name of SETTABLE_PARTS) {
      Object.defineProperty(URL.prototype, name, {
        configurable: true,
        enumerable: true,
        get(this: URL) {
          return this.#current()[name];
        },
        set(this: URL, value: unknown) {
          const text = wellFormed(value);
          this.#parts = native("url.set", this.href, name, text);
          if (name === "search") this.#refreshParams();
        },
      });
    }
  }

  constructor(input: unknown, base?: unknown) {
    this.#parts = parseUrl(input, base);
  }

  static canParse(input: unknown, base?: unknown): boolean {
    return tryParseUrl(input, base) !== null;
  }

  static parse(input: unknown, base?: unknown): URL | null {
    return URL.canParse(input, base) ? new URL(input, base) : null;
  }

  #current(): UrlParts {
    if (this.#paramsChanged) {
      this.#parts = native("url.set", this.#parts.href, "search", `${this.#params}`);
      this.#paramsChanged = false;
    }
    return this.#parts;
  }

  #refreshParams(): void {
    this.#paramsChanged = false;
    if (!this.#params) return;
    follow(this.#params, this.#parts.search, () => {
      this.#paramsChanged = true;
    });
  }

  get href(): string {
    return this.#current().href;
  }

  set href(value: unknown) {
    this.#parts = parseUrl(value);
    this.#refreshParams();
  }

  get origin(): string {
    return this.#parts.origin;
  }

  get searchParams(): Params {
    if (!this.#params) {
      this.#params = new URLSearchParams();
      this.#refreshParams();
    }
    return this.#params;
  }

  toString(): string {
    return this.href;
  }

  toJSON(): string {
    return this.href;
  }
}

defineInterface(
  URL,
  "URL",
  fields<URL>("href", "origin", ...SETTABLE_PARTS.slice(0, -1), "searchParams", "hash"),
);
