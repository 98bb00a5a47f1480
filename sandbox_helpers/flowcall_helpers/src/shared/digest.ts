/** What Node's crypto and Web Crypto have in common. */
import { load, native, randomBytes } from "kernel";

const { fromBase64 } = Uint8Array;
const MOST_AT_ONCE = 65_536;

/** The HMAC of `chunks`, or without a key their hash. Both are base64. */
export function digest(algorithm: string, chunks: string[], key?: string): Uint8Array<ArrayBuffer> {
  return fromBase64(native<string>("digest.compute", algorithm, chunks, key ?? null));
}

export function utf8(text: string): Uint8Array {
  return load<typeof import("../modules/encoding")>("encoding").encodeUtf8(text);
}

export function sameBytes(a: Uint8Array, b: Uint8Array): boolean {
  let difference = a.length ^ b.length;
  for (let index = 0; index < a.length; index++) difference |= a[index] ^ b[index];
  return difference === 0;
}

export function fillRandom(bytes: Uint8Array): void {
  for (let done = 0; done < bytes.length; done += MOST_AT_ONCE) {
    bytes.set(randomBytes(Math.min(MOST_AT_ONCE, bytes.length - done)), done);
  }
}

export function randomUUID(): string {
  const bytes = randomBytes(16);
  bytes[6] = (bytes[6] & 0x0f) | 0x40;
  bytes[8] = (bytes[8] & 0x3f) | 0x80;
  return bytes.toHex().replace(/^(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-");
}
