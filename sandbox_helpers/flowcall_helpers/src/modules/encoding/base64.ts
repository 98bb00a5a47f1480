import { domError } from "../../shared/dom_error";

const MAX_ARGUMENTS = 8192;

/** A string with one character for each byte. */
export function toBinary(bytes: Uint8Array): string {
  let binary = "";
  for (let start = 0; start < bytes.length; start += MAX_ARGUMENTS) {
    binary += Reflect.apply(
      String.fromCharCode,
      null,
      bytes.subarray(start, start + MAX_ARGUMENTS),
    );
  }
  return binary;
}

/** The low byte of each character. */
export function fromBinary(binary: string): Uint8Array<ArrayBuffer> {
  const bytes = new Uint8Array(binary.length);
  for (let index = 0; index < bytes.length; index++) bytes[index] = binary.charCodeAt(index);
  return bytes;
}

export function atob(data: unknown): string {
  const text = `${data}`;
  try {
    return toBinary(Uint8Array.fromBase64(text));
  } catch (error) {
    if (!(error instanceof SyntaxError)) throw error;
    const hint = /[-_]/.test(text) ? '. For base64url use Buffer.from(text, "base64url")' : "";
    throw domError("InvalidCharacterError", `The string to be decoded is not valid base64${hint}`);
  }
}

export function btoa(data: unknown): string {
  const text = `${data}`;
  if (!/[\u0100-\uffff]/.test(text)) return fromBinary(text).toBase64();
  throw domError(
    "InvalidCharacterError",
    'btoa() takes only Latin-1 characters. For any text use Buffer.from(text).toString("base64")',
  );
}
