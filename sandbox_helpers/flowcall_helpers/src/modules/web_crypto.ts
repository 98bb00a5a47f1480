/** The global `crypto`: random values, and digests and HMACs in `subtle`. */

import { digest, fillRandom, randomUUID, sameBytes } from "../shared/digest";
import { domError } from "../shared/dom_error";
import { leaveOut } from "../shared/left_out";
import { viewBytes } from "../shared/web_interface";

type Algorithm = string | { name: string; hash?: Algorithm };

const HASHES = ["SHA-1", "SHA-256", "SHA-384", "SHA-512"];
const MOST_RANDOM_BYTES = 65_536;
const WHAT_THERE_IS =
  "crypto.subtle has digest, and importKey, sign and verify for HMAC. " +
  "To sign a token with an RSA or EC key, use `await jwt.sign(payload, key)`.";

function nameOf(algorithm: Algorithm | undefined): string {
  const name = typeof algorithm === "string" ? algorithm : algorithm?.name;
  if (typeof name === "string") return name.toUpperCase();
  throw new TypeError('An algorithm is a name such as "SHA-256", or an object with a `name`.');
}

function hashOf(algorithm: Algorithm | undefined): string {
  const name = nameOf(algorithm);
  if (HASHES.includes(name)) return name;
  throw domError(
    "NotSupportedError",
    `${name} is not one of ${HASHES.join(", ")}. require("crypto").createHash has more.`,
  );
}

function requireHmac(algorithm: Algorithm): void {
  const name = nameOf(algorithm);
  if (name !== "HMAC") {
    throw domError("NotSupportedError", `${name} is not available. ${WHAT_THERE_IS}`);
  }
}

function bytesOf(what: string, value: unknown): Uint8Array {
  const bytes = viewBytes(value);
  if (bytes) return bytes;
  throw new TypeError(`The ${what} must be bytes. For text, use new TextEncoder().encode(text).`);
}

function compute(hash: string, data: unknown, key?: string): Uint8Array<ArrayBuffer> {
  return digest(hash.replace("SHA-", "sha"), [bytesOf("data", data).toBase64()], key);
}

/** Apart from the keys themselves, so that logging one shows nothing secret. */
const materials = new WeakMap<CryptoKey, { hash: string; secret: string }>();

class CryptoKey {
  readonly type = "secret";

  constructor(
    readonly extractable: boolean,
    readonly algorithm: { name: "HMAC"; hash: { name: string }; length: number },
    readonly usages: string[],
  ) {}
}

function hmac(usage: string, algorithm: Algorithm, key: CryptoKey, data: unknown) {
  requireHmac(algorithm);
  const material = materials.get(key);
  if (!material)
    throw new TypeError("The key must come from `await crypto.subtle.importKey(...)`.");
  if (!key.usages.includes(usage)) {
    throw domError("InvalidAccessError", `The key was not imported with the usage "${usage}".`);
  }
  return compute(material.hash, data, material.secret);
}

function secretOf(format: string, keyData: unknown): Uint8Array {
  if (format === "raw") return bytesOf("key", keyData);
  if (format !== "jwk") throw domError("NotSupportedError", 'An HMAC key is "raw" or "jwk".');
  const { kty, k } = Object(keyData);
  if (kty !== "oct" || typeof k !== "string" || !/^[\w-]*={0,2}$/.test(k)) {
    throw domError(
      "DataError",
      'An HMAC JWK has `kty: "oct"` and its secret in `k`, as base64url.',
    );
  }
  return Uint8Array.fromBase64(k, { alphabet: "base64url" });
}

const subtle = {
  async digest(algorithm: Algorithm, data: unknown): Promise<ArrayBuffer> {
    return compute(hashOf(algorithm), data).buffer;
  },

  async importKey(
    format: string,
    keyData: unknown,
    algorithm: Algorithm,
    extractable: boolean,
    keyUsages: Iterable<string>,
  ): Promise<CryptoKey> {
    requireHmac(algorithm);
    const hash = hashOf(typeof algorithm === "string" ? undefined : algorithm.hash);
    const secret = secretOf(format, keyData);
    if (secret.length === 0) throw domError("DataError", "The key is empty.");
    const usages = [...new Set(keyUsages)];
    if (usages.length === 0 || usages.some((usage) => usage !== "sign" && usage !== "verify")) {
      throw domError("SyntaxError", 'The usages of an HMAC key are "sign", "verify" or both.');
    }
    const described = { name: "HMAC", hash: { name: hash }, length: secret.length * 8 } as const;
    const key = new CryptoKey(Boolean(extractable), described, usages);
    materials.set(key, { hash, secret: secret.toBase64() });
    return key;
  },

  async sign(algorithm: Algorithm, key: CryptoKey, data: unknown): Promise<ArrayBuffer> {
    return hmac("sign", algorithm, key, data).buffer;
  },

  async verify(algorithm: Algorithm, key: CryptoKey, signature: unknown, data: unknown) {
    return sameBytes(hmac("verify", algorithm, key, data), bytesOf("signature", signature));
  },
};

export const crypto = {
  subtle,
  randomUUID,

  getRandomValues<T extends ArrayBufferView>(array: T): T {
    if (!ArrayBuffer.isView(array) || !/Int|Uint/.test(Object.prototype.toString.call(array))) {
      throw domError("TypeMismatchError", "getRandomValues takes a typed array of integers.");
    }
    if (array.byteLength > MOST_RANDOM_BYTES) {
      throw domError(
        "QuotaExceededError",
        `getRandomValues fills at most ${MOST_RANDOM_BYTES} bytes.`,
      );
    }
    fillRandom(bytesOf("array", array));
    return array;
  },
};

leaveOut(
  subtle,
  "decrypt deriveBits deriveKey encrypt exportKey generateKey unwrapKey wrapKey".split(" "),
  async (name) => {
    throw domError("NotSupportedError", `${name} is not available. ${WHAT_THERE_IS}`);
  },
);
leaveOut(
  crypto,
  ["createHash", "createHmac", "randomBytes", "randomInt", "timingSafeEqual"],
  (name) => {
    throw new TypeError(`${name} is in Node's module. Add \`const crypto = require("crypto");\`.`);
  },
);
