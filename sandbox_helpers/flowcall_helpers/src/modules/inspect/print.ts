import { enclose } from "../../shared/quote";
import { library } from "./library";

// The host masks a secret only where it finds all of it, so no string is cut or split.
const WHOLE_STRINGS = { maxStringLength: null };

const QUOTED = /'[^'\\\n]*(?:\\.[^'\\\n]*)*'|"[^"\n]*"|`[^`\n]*`/g;
const PIECES = new RegExp(`(?:${QUOTED.source})(?: \\+\\n +(?:${QUOTED.source}))*`, "g");

/** Undoes Node's breaking of a long string into `'one\n' +` lines. */
function rejoinStrings(text: string): string {
  if (!text.includes(" +\n")) return text;
  return text.replace(PIECES, (run) => {
    if (!run.includes("\n")) return run;
    const pieces = Array.from(run.matchAll(QUOTED), ([piece]) => piece.slice(1, -1));
    return enclose(pieces.join("").replace(/\\./g, (found) => (found === "\\'" ? "'" : found)));
  });
}

export function inspect(value: unknown, options?: object): string {
  const text = rejoinStrings(library.inspect(value, { ...options, ...WHOLE_STRINGS }));
  // Only Node itself can look inside an iterator. The library would show it as empty.
  return text.replaceAll(" Iterator] {  }", " Iterator] { <items unknown> }");
}

/** What a directive of a format string, such as `%o`, makes of a value. */
export function substitute(directive: string, value: unknown): string {
  return rejoinStrings(library.formatWithOptions(WHOLE_STRINGS, directive, value));
}

/** How many columns of a terminal the text takes. */
export const widthOf = library.getStringWidth;
