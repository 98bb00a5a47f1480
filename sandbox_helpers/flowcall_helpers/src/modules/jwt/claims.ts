/** Writes and checks a token's claims, by the function's clock, as jsonwebtoken does. */
import { now } from "kernel";

export type Claims = Record<string, unknown>;
type Duration = number | string;
type Expected = string | RegExp | (string | RegExp)[];

export interface ClaimsToWrite {
  expiresIn?: Duration;
  notBefore?: Duration;
  audience?: string | string[];
  issuer?: string;
  subject?: string;
  jwtid?: string;
  noTimestamp?: boolean;
}

export interface ClaimsToCheck {
  audience?: Expected;
  issuer?: Expected;
  subject?: Expected;
  jwtid?: Expected;
  nonce?: Expected;
  maxAge?: Duration;
  clockTolerance?: Duration;
  ignoreExpiration?: boolean;
  ignoreNotBefore?: boolean;
}

const CLAIM_OF = { audience: "aud", issuer: "iss", subject: "sub", jwtid: "jti" } as const;
const UNITS: [RegExp, number][] = [
  [/^(s|secs?|seconds?)$/, 1],
  [/^(m|mins?|minutes?)$/, 60],
  [/^(h|hrs?|hours?)$/, 3600],
  [/^(d|days?)$/, 86_400],
  [/^(w|weeks?)$/, 604_800],
  [/^(y|yrs?|years?)$/, 31_557_600],
];

export function refusal(message: string, name = "JsonWebTokenError", more = {}): Error {
  return Object.assign(new Error(message), { name }, more);
}

/** Digits without a unit are refused: libraries differ on whether they are seconds. */
function seconds(option: string, duration: Duration): number {
  if (typeof duration === "number" && Number.isFinite(duration)) return Math.floor(duration);
  const [, count, unit = ""] = /^(-?\d*\.?\d+) *([a-z]+)$/.exec(`${duration}`.toLowerCase()) ?? [];
  const size = UNITS.find(([spelling]) => spelling.test(unit))?.[1];
  if (size) return Math.floor(Number(count) * size);
  throw new TypeError(`${option} must be a number of seconds, or text with a unit such as "10m".`);
}

export function writeClaims(payload: Claims, options: ClaimsToWrite): Claims {
  const claims = { ...payload };
  for (const name of ["iat", "exp", "nbf"]) {
    if (claims[name] !== undefined && !Number.isFinite(claims[name])) {
      throw new TypeError(`jwt.sign: "${name}" must be a number of seconds since 1970.`);
    }
  }
  const set = (name: string, option: string, value: unknown) => {
    if (claims[name] !== undefined) {
      throw new TypeError(`jwt.sign: give either the option ${option} or the claim "${name}".`);
    }
    claims[name] = value;
  };
  const issuedAt = (claims.iat as number | undefined) ?? Math.floor(now() / 1000);
  claims.iat = options.noTimestamp ? undefined : issuedAt;
  for (const [option, name] of [
    ["notBefore", "nbf"],
    ["expiresIn", "exp"],
  ] as const) {
    const duration = options[option];
    if (duration !== undefined) set(name, option, issuedAt + seconds(option, duration));
  }
  for (const [option, name] of Object.entries(CLAIM_OF)) {
    const value = options[option as keyof typeof CLAIM_OF];
    if (value !== undefined) set(name, option, value);
  }
  return claims;
}

export function checkClaims(claims: Claims, options: ClaimsToCheck): void {
  const clock = Math.floor(now() / 1000);
  const tolerance = seconds("clockTolerance", options.clockTolerance ?? 0);
  const timeOf = (name: string) => {
    if (typeof claims[name] !== "number") throw refusal(`invalid ${name} value`);
    return claims[name];
  };
  const checkExpiry = (message: string, expiry: number) => {
    if (clock < expiry + tolerance) return;
    throw refusal(message, "TokenExpiredError", { expiredAt: new Date(expiry * 1000) });
  };
  if (claims.nbf !== undefined && !options.ignoreNotBefore && timeOf("nbf") > clock + tolerance) {
    throw refusal("jwt not active", "NotBeforeError", { date: new Date(timeOf("nbf") * 1000) });
  }
  if (claims.exp !== undefined && !options.ignoreExpiration) {
    checkExpiry("jwt expired", timeOf("exp"));
  }
  if (options.maxAge !== undefined) {
    checkExpiry("maxAge exceeded", timeOf("iat") + seconds("maxAge", options.maxAge));
  }
  for (const [option, name] of Object.entries({ ...CLAIM_OF, nonce: "nonce" })) {
    const expected = options[option as keyof ClaimsToCheck] as Expected | undefined;
    if (expected === undefined) continue;
    const found = name === "aud" ? [claims.aud].flat() : [claims[name]];
    if (!found.some((value) => matches(value, expected))) {
      throw refusal(`jwt ${option} invalid. expected: ${[expected].flat().join(" or ")}`);
    }
  }
}

function matches(value: unknown, expected: Expected): boolean {
  if (typeof value !== "string") return false;
  return [expected]
    .flat()
    .some((one) => (one instanceof RegExp ? value.search(one) >= 0 : one === value));
}
