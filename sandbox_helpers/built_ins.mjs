// The built-ins that the kernel keeps before a function runs, since the function or a package in it
// may replace any of them. The build points each mention of one, in every bundle, at the kept one.
//
// A method call such as `text.slice(1)` names nothing here, and neither does a loop with `of` or
// a spread list. Code that must outlast such changes uses src/shared/intact.ts and counting loops.
const KEPT = `
  globalThis AggregateError Array ArrayBuffer Error Map Number Object Promise RangeError Set String Symbol
  TypeError Uint8Array Array.isArray ArrayBuffer.isView Date.prototype Date.prototype.toISOString Error.isError
  JSON.parse JSON.stringify Map.prototype.get Map.prototype.set Math.max Math.min
  Object.getOwnPropertyDescriptor
  Object.getOwnPropertySymbols Object.defineProperty Object.getPrototypeOf Object.hasOwn Object.keys
  Object.setPrototypeOf Object.prototype.toString Reflect.apply
  Reflect.defineProperty RegExp.prototype.exec String.prototype.charCodeAt String.prototype.indexOf
  String.prototype.slice String.prototype.toLowerCase String.prototype.toWellFormed
  Symbol.for Uint8Array.fromBase64
`
  .trim()
  .split(/\s+/);

// V8 leaves its newest built-ins out of a snapshot, and adds them to each context that it makes from
// one. So these are kept only when the kernel calls `$keepLate`, and are called through a stand-in.
const LATE = ["Error.isError", "Uint8Array.fromBase64"];

const variable = (at) => `$_${at}`;

/** For esbuild's `define`. */
export const redirections = Object.fromEntries(KEPT.map((name, at) => [name, variable(at)]));

/** Declares the variables that a bundle's code uses. The kernel passes `$kept` to each module. */
export function declarations(code, isKernel) {
  const used = [...KEPT.keys()].filter((at) => code.match(`\\${variable(at)}\\b`));
  const pattern = `{${used.map((at) => `${at}:${variable(at)}`)}}`;
  if (!isKernel) return `const${pattern}=module.$kept;`;
  const kept = KEPT.map((name) =>
    LATE.includes(name) ? `(a,b)=>(0,$late[${LATE.indexOf(name)}])(a,b)` : name,
  );
  return `let $late;const $keepLate=()=>{$late=[${LATE}]},$kept=[${kept}],${pattern}=$kept;`;
}
