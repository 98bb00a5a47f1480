import { defineInterface, fields, wellFormed } from "../../shared/web_interface";

const LEAD_BITS = [0, 0, 0xc0, 0xe0, 0xf0];

function sizeOf(point: number): number {
  return point < 0x80 ? 1 : point < 0x800 ? 2 : point < 0x10000 ? 3 : 4;
}

export function utf8Length(text: string): number {
  if (!/[\x80-\uffff]/.test(text)) return text.length;
  let length = 0;
  for (let index = 0; index < text.length; index++) {
    const size = sizeOf(text.codePointAt(index) as number);
    length += size;
    if (size === 4) index++;
  }
  return length;
}

/** Writes as many whole characters as fit. */
function encodeUtf8Into(source: string, target: Uint8Array) {
  const text = wellFormed(source);
  let read = 0;
  let written = 0;
  while (read < text.length) {
    const point = text.codePointAt(read) as number;
    const size = sizeOf(point);
    if (written + size > target.length) break;
    let shift = 6 * (size - 1);
    target[written++] = LEAD_BITS[size] | (point >> shift);
    for (shift -= 6; shift >= 0; shift -= 6) target[written++] = 0x80 | ((point >> shift) & 0x3f);
    read += size === 4 ? 2 : 1;
  }
  return { read, written };
}

export function encodeUtf8(text: string): Uint8Array<ArrayBuffer> {
  const bytes = new Uint8Array(utf8Length(text));
  encodeUtf8Into(text, bytes);
  return bytes;
}

export class TextEncoder {
  get encoding(): string {
    return "utf-8";
  }

  encode(text: unknown = ""): Uint8Array<ArrayBuffer> {
    return encodeUtf8(`${text}`);
  }

  encodeInto(text: string, target: Uint8Array): { read: number; written: number } {
    if (!(target instanceof Uint8Array)) throw new TypeError("encodeInto() needs a Uint8Array");
    return encodeUtf8Into(text, target);
  }
}

defineInterface(TextEncoder, "TextEncoder", fields<TextEncoder>("encoding"));
