import { load } from "kernel";

/** A DOMException, whose class is loaded only when something goes wrong. */
export function domError(name: string, message: string): Error {
  const { DOMException } = load<typeof import("../modules/dom_exception")>("dom_exception");
  return new DOMException(message, name);
}
