import type { Answer } from "../fetch";
import { encoding } from "./neighbours";

/** What `fetch` answers for a `data:` URL, which needs no request. */
export function readDataUrl(url: string): Answer {
  const [, declared, isBase64, data] = /^data: *([^,]*?)(; *base64 *)?,(.*)$/i.exec(url) ?? [];
  if (data === undefined) throw new TypeError("A data: URL needs a comma before its data");
  const { atob, btoa } = encoding();
  const binary = data.replace(/%([\da-f]{2})/gi, (_, hex) =>
    String.fromCharCode(Number.parseInt(hex, 16)),
  );
  let base64: string;
  try {
    base64 = btoa(isBase64 ? atob(binary) : binary);
  } catch {
    throw new TypeError("The data: URL does not hold valid base64");
  }
  const type = declared.startsWith(";") ? `text/plain${declared}` : declared;
  const headers: Answer["headers"] = [["content-type", type || "text/plain;charset=US-ASCII"]];
  return { status: 200, statusText: "OK", redirected: false, headers, base64 };
}
