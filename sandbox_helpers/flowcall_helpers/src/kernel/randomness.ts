/** All randomness derives from the host's seed, so that a replay draws the same numbers. */
import { native } from "./bridge";

/** Two unrelated parts: what Math.random gives away says nothing about keys and tokens. */
export interface Seed {
  math: [number, number, number, number];
  bytes: string;
}

const { fromBase64 } = Uint8Array;
let [a, b, c, counter] = [0, 0, 0, 0];
let key = "";
let draws = 0;

export function setSeed(seed: Seed): void {
  [a, b, c, counter] = seed.math;
  key = seed.bytes;
  draws = 0;
}

/** The sfc32 generator. */
function next(): number {
  const word = (a + b + counter) | 0;
  counter = (counter + 1) | 0;
  a = b ^ (b >>> 9);
  b = (c + (c << 3)) | 0;
  c = (((c << 21) | (c >>> 11)) + word) | 0;
  return word >>> 0;
}

Math.random = () => ((next() >>> 5) * 2 ** 26 + (next() >>> 6)) / 2 ** 53;

export function randomBytes(count: number): Uint8Array<ArrayBuffer> {
  return fromBase64(native<string>("randomness.bytes", key, draws++, count));
}
