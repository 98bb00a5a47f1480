/** FormData as the body of a request or response. */
import { load, randomBytes } from "kernel";
import { Blob, bytesOf, encoding, File } from "./blob";
import { FormData } from "./form_data";

const withCrlf = (text: string) => text.replace(/\r\n?|\n/g, "\r\n");
const escapeName = (name: string) => name.replace(/["\r\n]/g, encodeURIComponent);
const textOf = (binary: string) => encoding.decodeUtf8(encoding.fromBinary(binary));

/** The body and its content type. The boundary comes from the seed, so a replay sends the same. */
export function writeMultipart(form: FormData): [Uint8Array, string] {
  const boundary = `----flowcall${randomBytes(16).toHex()}`;
  const parts: (string | File)[] = [];
  for (const [name, value] of form) {
    const field = escapeName(withCrlf(name));
    parts.push(`--${boundary}\r\nContent-Disposition: form-data; name="${field}"`);
    if (typeof value === "string") {
      parts.push(`\r\n\r\n${withCrlf(value)}\r\n`);
    } else {
      const type = value.type || "application/octet-stream";
      const filename = escapeName(value.name);
      parts.push(`; filename="${filename}"\r\nContent-Type: ${type}\r\n\r\n`, value, "\r\n");
    }
  }
  parts.push(`--${boundary}--\r\n`);
  return [bytesOf(new Blob(parts)), `multipart/form-data; boundary=${boundary}`];
}

function parameter(header: string, name: string): string | undefined {
  for (const [, key, quoted, bare] of header.matchAll(/;\s*([\w*-]+)=(?:"([^"]*)"|([^\s;]*))/g)) {
    if (key.toLowerCase() === name) return quoted ?? bare;
  }
  return undefined;
}

function readMultipart(bytes: Uint8Array, boundary: string): FormData | undefined {
  const parts = `\r\n${encoding.toBinary(bytes)}`.split(`\r\n--${boundary}`).slice(1);
  if (!parts.pop()?.startsWith("--")) return undefined;
  const form = new FormData();
  for (const part of parts) {
    const headEnd = part.indexOf("\r\n\r\n");
    if (headEnd < 0) return undefined;
    const head = textOf(part.slice(0, headEnd));
    const content = part.slice(headEnd + 4);
    const disposition = /\ncontent-disposition:([^\r]*)/i.exec(head)?.[1] ?? "";
    const [name, filename] = ["name", "filename"].map((key) =>
      parameter(disposition, key)?.replace(/%22|%0D|%0A/g, decodeURIComponent),
    );
    if (name === undefined) return undefined;
    if (filename === undefined) {
      form.append(name, textOf(content));
    } else {
      const type = /\ncontent-type:(.*)/i.exec(head)?.[1].trim() ?? "text/plain";
      form.append(name, new File([encoding.fromBinary(content)], filename, { type }));
    }
  }
  return form;
}

/** The form in a multipart or URL-encoded body, or undefined if it is neither. */
export function readForm(bytes: Uint8Array, type: string): FormData | undefined {
  const boundary = /^multipart\/form-data/i.test(type) && parameter(type, "boundary");
  if (boundary) return readMultipart(bytes, boundary);
  if (!/^application\/x-www-form-urlencoded/i.test(type)) return undefined;
  const { URLSearchParams } = load<typeof import("../search_params")>("search_params");
  const form = new FormData();
  // The "&" keeps a leading "?" from being taken for the start of a query.
  for (const [name, value] of new URLSearchParams(`&${encoding.decodeUtf8(bytes)}`)) {
    form.append(name, value);
  }
  return form;
}
