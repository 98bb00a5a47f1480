import { native } from "kernel";
import { wellFormed } from "./web_interface";

export const SETTABLE_PARTS = [
  "protocol",
  "username",
  "password",
  "host",
  "hostname",
  "port",
  "pathname",
  "search",
  "hash",
] as const;

export type UrlParts = Record<"href" | "origin" | (typeof SETTABLE_PARTS)[number], string>;

export function tryParseUrl(input: unknown, base?: unknown): UrlParts | null {
  return native("url.parse", wellFormed(input), base === undefined ? null : wellFormed(base));
}

export function parseUrl(input: unknown, base?: unknown): UrlParts {
  const parts = tryParseUrl(input, base);
  if (parts) return parts;
  const against = base === undefined ? "" : ` with base "${base}"`;
  const error = new TypeError(`Invalid URL "${input}"${against}`);
  throw Object.assign(error, { code: "ERR_INVALID_URL" });
}
