/** `jwt`: signs and verifies JSON Web Tokens. The host does the cryptography. */
import { ask, load } from "kernel";
import { utf8 } from "../../shared/digest";
import { checkOptions, needsAwait } from "../../shared/options";
import { viewBytes } from "../../shared/web_interface";
import {
  type Claims,
  type ClaimsToCheck,
  type ClaimsToWrite,
  checkClaims,
  refusal,
  writeClaims,
} from "./claims";

interface SignOptions extends ClaimsToWrite {
  algorithm?: string;
  keyid?: string;
  header?: Claims;
}

interface VerifyOptions extends ClaimsToCheck {
  algorithms?: string[];
  complete?: boolean;
}

const CLAIM_OPTIONS = "audience issuer subject jwtid";
const SIGN_OPTIONS = `algorithm expiresIn notBefore ${CLAIM_OPTIONS} keyid header noTimestamp`;
const VERIFY_OPTIONS = `algorithms ${CLAIM_OPTIONS} nonce maxAge clockTolerance ignoreExpiration ignoreNotBefore complete`;

const { parse, stringify } = JSON;

function isRecord(value: unknown): value is Claims {
  return Object.prototype.toString.call(value) === "[object Object]";
}

function keyAsBase64(helper: string, key: unknown): string {
  const isJwk = isRecord(key) && ("kty" in key || "keys" in key);
  const text = isJwk ? stringify(key) : key;
  const bytes = typeof text === "string" ? utf8(text) : viewBytes(text);
  if (bytes?.length) return bytes.toBase64();
  const given = bytes ? "empty" : key == null ? "missing" : "of another kind";
  throw new TypeError(`${helper}: the key is ${given}. Give a secret, a PEM or a JWK.`);
}

let latest: Promise<void> | undefined;

/** One at a time, so that a call with thousands to sign keeps no other call waiting. */
async function askInTurn<T>(request: unknown): Promise<T> {
  const before = latest;
  const { promise, resolve } = Promise.withResolvers<void>();
  latest = promise;
  try {
    if (before) await before;
    return await ask<T>("jwt", request).outcome;
  } finally {
    if (latest === promise) latest = undefined;
    resolve();
  }
}

async function sign(payload: unknown, key: unknown, options: SignOptions = {}): Promise<string> {
  checkOptions("jwt.sign", options, SIGN_OPTIONS.split(" "));
  if (!isRecord(payload)) throw new TypeError("jwt.sign: the payload must be a plain object.");
  const header: Claims = { kid: options.keyid, ...options.header };
  return askInTurn<string>({
    payload: stringify(writeClaims(payload, options)),
    header: stringify(header),
    algorithm: options.algorithm ?? header.alg,
    key: keyAsBase64("jwt.sign", key),
  });
}

async function verify(token: unknown, key: unknown, options: VerifyOptions = {}): Promise<unknown> {
  checkOptions("jwt.verify", options, VERIFY_OPTIONS.split(" "));
  if (typeof token !== "string" || !token) throw refusal("jwt must be provided");
  const parts = split(token);
  if (!parts) {
    throw refusal(`jwt malformed${/^bearer /i.test(token) ? '. Remove "Bearer " from it' : ""}`);
  }
  const request = { token, key: keyAsBase64("jwt.verify", key), algorithms: options.algorithms };
  await askInTurn(request);
  checkClaims(parts.payload, options);
  return options.complete ? parts : parts.payload;
}

function split(token: unknown): { header: Claims; payload: Claims; signature: string } | undefined {
  const segments = typeof token === "string" && /^([\w-]+)\.([\w-]+)\.([\w-]*)$/.exec(token);
  if (!segments) return undefined;
  const decoder = new (load<typeof import("../encoding")>("encoding").TextDecoder)();
  try {
    const [header, payload] = segments
      .slice(1, 3)
      .map((text) => parse(decoder.decode(Uint8Array.fromBase64(text, { alphabet: "base64url" }))));
    const signature = segments[3];
    return isRecord(header) && isRecord(payload) ? { header, payload, signature } : undefined;
  } catch {
    return undefined;
  }
}

export const jwt = {
  sign: (...args: Parameters<typeof sign>) => needsAwait("jwt.sign", sign(...args)),
  verify: (...args: Parameters<typeof verify>) => needsAwait("jwt.verify", verify(...args)),
  decode(token: unknown, options?: { complete?: boolean }) {
    const parts = split(token);
    return (options?.complete ? parts : parts?.payload) ?? null;
  },
};
