import { defineInterface } from "../shared/web_interface";

const LEGACY_CODES = new Map(
  Object.entries({
    IndexSizeError: 1,
    HierarchyRequestError: 3,
    WrongDocumentError: 4,
    InvalidCharacterError: 5,
    NoModificationAllowedError: 7,
    NotFoundError: 8,
    NotSupportedError: 9,
    InUseAttributeError: 10,
    InvalidStateError: 11,
    SyntaxError: 12,
    InvalidModificationError: 13,
    NamespaceError: 14,
    InvalidAccessError: 15,
    TypeMismatchError: 17,
    SecurityError: 18,
    NetworkError: 19,
    AbortError: 20,
    URLMismatchError: 21,
    QuotaExceededError: 22,
    TimeoutError: 23,
    InvalidNodeTypeError: 24,
    DataCloneError: 25,
  }),
);

export class DOMException extends Error {
  constructor(message: unknown = "", options: string | { name?: string; cause?: unknown } = {}) {
    const settings = typeof options === "object" && options ? options : { name: `${options}` };
    super(`${message}`, settings);
    const value = `${settings.name ?? "Error"}`;
    Object.defineProperty(this, "name", { value, configurable: true, writable: true });
    this.stack = this.stack?.replace(/^\w*/, () => value); // it was headed before the name was set
  }

  get code(): number {
    return LEGACY_CODES.get(this.name) ?? 0;
  }
}

defineInterface(DOMException, "DOMException");
