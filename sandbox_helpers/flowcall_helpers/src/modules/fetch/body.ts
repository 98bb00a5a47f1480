import { load, warn } from "kernel";
import { viewBytes } from "../../shared/web_interface";
import type { Blob, FormData } from "../blob";
import type { Headers } from "./headers";
import { parseJson } from "./json";

/** Text stands for its UTF-8 bytes, which are made only if someone asks. Null is no body. */
export type Content = string | Uint8Array | null;

const encoding = () => load<typeof import("../encoding")>("encoding");
const blob = () => load<typeof import("../blob")>("blob");
const url = () => load<typeof import("../url")>("url");

function extract(body: unknown): [Content, type?: string] {
  if (body === undefined || body === null) return [null];
  if (typeof body === "object") {
    const bytes = viewBytes(body);
    if (bytes) return [bytes.slice()];
    if (body instanceof url().URLSearchParams) {
      return [`${body}`, "application/x-www-form-urlencoded;charset=UTF-8"];
    }
    if (body instanceof blob().Blob) return [blob().bytesOf(body), body.type];
    if (body instanceof blob().FormData) return blob().writeMultipart(body);
    if (Symbol.asyncIterator in body) {
      throw new TypeError("Streams are not supported. Pass a string, bytes, a Blob or FormData");
    }
    if (`${body}`.includes("[object Object]")) {
      warn("lossy_value", 'A body became the text "[object Object]". Use JSON.stringify(body).');
    }
  }
  return [`${body}`.toWellFormed(), "text/plain;charset=UTF-8"];
}

/** The content of a constructor's `body`. Sets the content type that it implies, if none is set. */
export function contentOf(body: unknown, headers: Headers): Content {
  const [content, type] = extract(body);
  if (type && !headers.has("content-type")) headers.set("content-type", type);
  return content;
}

function toBytes(content: Content): Uint8Array<ArrayBuffer> {
  if (typeof content === "string") return encoding().encodeUtf8(content);
  return new Uint8Array(content ?? []);
}

/** The content of a body that is still unread. With `consume`, it then counts as read. */
export let unread: (body: Body, consume?: boolean) => Content;

export abstract class Body {
  abstract readonly headers: Headers;
  abstract readonly url: string;
  #content: Content;
  #received: boolean;
  #used = false;

  static {
    unread = (body, consume) => {
      if (body.#used) {
        throw new TypeError("The body has already been read. Keep the result, or clone() first");
      }
      body.#used = !!consume && body.#content !== null;
      return body.#content;
    };
  }

  /** Only a body `received` from a server can be in another charset than UTF-8. */
  constructor(content: Content, received = false) {
    this.#content = content;
    this.#received = received;
  }

  get body(): null {
    if (this.#content === null) return null;
    throw new TypeError(
      "Streams are not supported. Use text(), json(), arrayBuffer(), bytes() or blob() for body",
    );
  }

  get bodyUsed(): boolean {
    return this.#used;
  }

  #type(): string {
    return this.headers.get("content-type") ?? "";
  }

  #decode(content: Content): string {
    const charset =
      this.#received && /;\s*charset\s*=\s*["']?([^\s"';,]+)/i.exec(this.#type())?.[1];
    if (typeof content === "string" && (!charset || /^utf-?8$/i.test(charset))) {
      return withoutBom(content);
    }
    return content === null ? "" : encoding().decodeBody(toBytes(content), charset || "utf-8");
  }

  #origin(): string {
    const status = "status" in this ? `status ${this.status}, ` : "";
    const kind = status ? "the response" : "the request";
    const address = this.url && ` ${status ? "from" : "to"} ${this.url.split(/[?#]/, 1)[0]}`;
    return `${kind}${address} (${status}${this.#type() || "no content type"})`;
  }

  async text(): Promise<string> {
    return this.#decode(unread(this, true));
  }

  // biome-ignore lint/suspicious/noExplicitAny: the standard's own signature
  async json(): Promise<any> {
    const content = unread(this, true);
    // JSON is UTF-8 by definition, so a declared charset counts only when the bytes are not.
    const text = typeof content === "string" ? withoutBom(content) : this.#decode(content);
    return parseJson(text, () => this.#origin());
  }

  async bytes(): Promise<Uint8Array<ArrayBuffer>> {
    return toBytes(unread(this, true));
  }

  async arrayBuffer(): Promise<ArrayBuffer> {
    return toBytes(unread(this, true)).buffer;
  }

  async blob(): Promise<Blob> {
    return new (blob().Blob)([unread(this, true) ?? ""], { type: this.#type() });
  }

  async formData(): Promise<FormData> {
    const form = blob().readForm(toBytes(unread(this, true)), this.#type());
    if (form) return form;
    throw new TypeError(`The body of ${this.#origin()} is not valid form data`);
  }
}

function withoutBom(text: string): string {
  return text[0] === "\ufeff" ? text.slice(1) : text;
}
