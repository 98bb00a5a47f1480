/** The `buffer` package, with base64url, the engine's own codecs, and Node's later refinements. */
import { Buffer } from "buffer";
import { load } from "kernel";
import { INSPECT } from "../shared/web_interface";

export { Buffer };

interface Codec {
  toBytes(text: string): Uint8Array<ArrayBuffer>;
  toText(bytes: Uint8Array): string;
}

type Method = (this: Buffer, ...args: unknown[]) => unknown;

const PRINTED_BYTES = 50;

const encoding = load<typeof import("./encoding")>("encoding");

/** Like Node, takes either alphabet, skips other characters and stops at padding. */
function fromLooseBase64(text: string): Uint8Array<ArrayBuffer> {
  const digits = text
    .split("=", 1)[0]
    .replace(/[^\w+/-]+/g, "")
    .replaceAll("-", "+")
    .replaceAll("_", "/");
  return Uint8Array.fromBase64(digits.length % 4 === 1 ? digits.slice(0, -1) : digits);
}

/** Like Node, stops at the first pair that is not hexadecimal. */
function fromLooseHex(text: string): Uint8Array<ArrayBuffer> {
  const length = text.search(/[^\da-f]|$/i);
  return Uint8Array.fromHex(text.slice(0, length - (length % 2)));
}

const utf8: Codec = { toBytes: encoding.encodeUtf8, toText: encoding.decodeUtf8 };
const latin1: Codec = { toBytes: encoding.fromBinary, toText: encoding.toBinary };
const CODECS = new Map<string, Codec>([
  ["utf8", utf8],
  ["utf-8", utf8],
  ["latin1", latin1],
  ["binary", latin1],
  ["hex", { toBytes: fromLooseHex, toText: (bytes) => bytes.toHex() }],
  ["base64", { toBytes: fromLooseBase64, toText: (bytes) => bytes.toBase64() }],
  [
    "base64url",
    {
      toBytes: fromLooseBase64,
      toText: (bytes) => bytes.toBase64({ alphabet: "base64url", omitPadding: true }),
    },
  ],
]);

function codecFor(name: unknown): Codec | undefined {
  return typeof name === "string" && name ? CODECS.get(name.toLowerCase()) : utf8;
}

/** The same memory as a Buffer, where the package refuses a plain Uint8Array and Node does not. */
function asBuffer(value: unknown): unknown {
  if (!(value instanceof Uint8Array)) return value;
  return Buffer.from(value.buffer as ArrayBuffer, value.byteOffset, value.length);
}

function wrap(owner: object, name: string, make: (original: Method) => Method): void {
  const methods = owner as Record<string, Method>;
  methods[name] = make(methods[name]);
}

wrap(Buffer, "from", (from) => (value, ...rest) => {
  const codec = typeof value === "string" && codecFor(rest[0]);
  return Reflect.apply(from, Buffer, codec ? [codec.toBytes(value).buffer] : [value, ...rest]);
});

wrap(Buffer, "byteLength", (byteLength) => (value, name) => {
  const codec = typeof value === "string" && codecFor(name);
  if (!codec) return Reflect.apply(byteLength, Buffer, [value, name]);
  return codec === utf8 ? encoding.utf8Length(value) : codec.toBytes(value).length;
});

wrap(
  Buffer,
  "isEncoding",
  (isEncoding) => (name) =>
    /^base64url$/i.test(`${name}`) || Reflect.apply(isEncoding, Buffer, [name]),
);

wrap(Buffer.prototype, "toString", (original) => {
  return function (name, start, end) {
    const codec = codecFor(name);
    if (!codec) return original.call(this, name, start, end);
    const bound = (index: unknown) => (index === undefined ? index : Math.max(Number(index), 0));
    const bytes = new Uint8Array(this.buffer, this.byteOffset, this.length);
    return codec.toText(bytes.subarray(bound(start), bound(end)));
  };
});

wrap(Buffer.prototype, "write", (write) => {
  return function (text, ...rest) {
    if (!/^base64url$/i.test(`${rest.at(-1)}`)) return write.call(this, text, ...rest);
    return write.call(this, text, ...rest.slice(0, -1), "base64"); // it reads both alphabets
  };
});

for (const name of ["equals", "copy", "indexOf", "lastIndexOf"]) {
  wrap(Buffer.prototype, name, (original) => {
    return function (other, ...rest) {
      return original.call(this, asBuffer(other), ...rest);
    };
  });
}

Object.defineProperty(Buffer, "name", { value: "Buffer" });
Object.assign(Buffer.prototype, {
  [INSPECT](this: Buffer): string {
    const pairs = this.toString("hex", 0, PRINTED_BYTES).match(/../g) ?? [];
    const hidden = this.length - PRINTED_BYTES;
    const more = hidden > 0 ? ` ... ${hidden} more byte${hidden > 1 ? "s" : ""}` : "";
    return `<Buffer ${pairs.join(" ")}${more}>`;
  },
});
