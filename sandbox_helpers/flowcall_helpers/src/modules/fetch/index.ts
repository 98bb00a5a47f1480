import { ask, load } from "kernel";
import { unread } from "./body";
import { type HeaderList, Headers, headersToSend, receivedHeaders } from "./headers";
import { Request, type RequestInit, signalOf } from "./request";
import { BODILESS_STATUSES, Parts, Response } from "./response";

export { Headers, Request, Response };

/** The value of the host's `fetch` effect. It has `text` when the body is valid UTF-8. */
export interface Answer {
  status: number;
  statusText: string;
  /** Only after a redirect. */
  url?: string;
  redirected: boolean;
  headers: HeaderList;
  text?: string;
  base64?: string;
}

async function send(request: Request, url: string): Promise<Answer> {
  const content = unread(request, true);
  const signal = signalOf(request);
  const { outcome, cancel } = ask<Answer>("fetch", {
    method: request.method,
    url,
    headers: headersToSend(request.headers),
    redirect: request.redirect,
    ...(typeof content === "string" ? { text: content } : { base64: content?.toBase64() }),
  });
  const stopWatching =
    signal && load<typeof import("../events")>("events").whenAborted(signal, cancel);
  try {
    return await outcome;
  } finally {
    stopWatching?.();
  }
}

export async function fetch(input: unknown, init?: RequestInit | null): Promise<Response> {
  const request = new Request(input, init);
  signalOf(request)?.throwIfAborted();
  const url = request.url.split("#", 1)[0];
  const { text, base64, headers, ...head } = url.startsWith("data:")
    ? load<typeof import("../data_url")>("data_url").readDataUrl(url)
    : await send(request, url);
  const bodiless = request.method === "HEAD" || BODILESS_STATUSES.includes(head.status);
  const content = bodiless ? null : base64 ? Uint8Array.fromBase64(base64) : (text ?? "");
  return new Response(
    new Parts({ url, ...head, type: "basic", headers: receivedHeaders(headers) }, content),
  );
}

Object.defineProperty(fetch, "name", { value: "fetch" });
