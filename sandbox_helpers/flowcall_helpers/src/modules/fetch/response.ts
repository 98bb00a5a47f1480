import { parseUrl } from "../../shared/url_parts";
import { defineInterface, fields } from "../../shared/web_interface";
import { Body, type Content, contentOf, unread } from "./body";
import { copyHeaders, Headers, receivedHeaders } from "./headers";

interface ResponseInit {
  status?: number;
  statusText?: string;
  headers?: unknown;
}

interface Head {
  type: "basic" | "default" | "error";
  url: string;
  redirected: boolean;
  status: number;
  statusText: string;
  headers: Headers;
}

export const BODILESS_STATUSES = [204, 205, 304];

const LOCAL = { type: "default", url: "", redirected: false, statusText: "" } as const;

/** A response's parts, which the constructor takes unchecked. Authors cannot make one. */
export class Parts {
  constructor(
    readonly head: Head,
    readonly content: Content,
  ) {}
}

function checkParts(body: unknown, init?: ResponseInit | null): Parts {
  const { status: given = 200, statusText = "", headers: initial } = init ?? {};
  const status = Math.trunc(given);
  if (!(status >= 200 && status <= 599)) {
    throw new RangeError(`A response's status must be from 200 to 599, not ${given}`);
  }
  if (/[^\t -~\x80-\xff]/.test(statusText)) throw new TypeError("Invalid statusText");
  const headers = new Headers(initial);
  const content = contentOf(body, headers);
  if (content !== null && BODILESS_STATUSES.includes(status)) {
    throw new TypeError(`A response with status ${status} cannot have a body`);
  }
  return new Parts({ ...LOCAL, status, statusText: `${statusText}`, headers }, content);
}

export class Response extends Body {
  #head: Head;

  constructor(body?: unknown, init?: ResponseInit | null) {
    const { head, content } = body instanceof Parts ? body : checkParts(body, init);
    super(content, head.type === "basic");
    this.#head = head;
  }

  static json(value: unknown, init?: ResponseInit | null): Response {
    const text = JSON.stringify(value);
    if (text === undefined) throw new TypeError("The value cannot be written as JSON");
    const headers = new Headers(init?.headers);
    if (!headers.has("content-type")) headers.set("content-type", "application/json");
    return new Response(text, { status: init?.status, statusText: init?.statusText, headers });
  }

  static redirect(url: unknown, status = 302): Response {
    const headers = receivedHeaders([["location", parseUrl(url).href]]);
    if (![301, 302, 303, 307, 308].includes(status)) {
      throw new RangeError(`${status} is not a redirect status`);
    }
    return new Response(new Parts({ ...LOCAL, status, headers }, null));
  }

  static error(): Response {
    const headers = receivedHeaders([]);
    return new Response(new Parts({ ...LOCAL, type: "error", status: 0, headers }, null));
  }

  get type(): string {
    return this.#head.type;
  }

  get url(): string {
    return this.#head.url;
  }

  get redirected(): boolean {
    return this.#head.redirected;
  }

  get status(): number {
    return this.#head.status;
  }

  get ok(): boolean {
    return this.status >= 200 && this.status <= 299;
  }

  get statusText(): string {
    return this.#head.statusText;
  }

  get headers(): Headers {
    return this.#head.headers;
  }

  clone(): Response {
    const head = { ...this.#head, headers: copyHeaders(this.headers) };
    return new Response(new Parts(head, unread(this)));
  }
}

defineInterface(
  Response,
  "Response",
  fields<Response>(
    "status",
    "statusText",
    "headers",
    "bodyUsed",
    "ok",
    "redirected",
    "type",
    "url",
  ),
);
