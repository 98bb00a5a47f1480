const NAMED_ESCAPES: Record<string, string> = {
  "\b": "\\b",
  "\t": "\\t",
  "\n": "\\n",
  "\f": "\\f",
  "\r": "\\r",
  "\\": "\\\\",
};

function escapeCharacter(character: string): string {
  const hex = character.charCodeAt(0).toString(16);
  const numbered = hex.length > 2 ? `\\u${hex}` : `\\x${hex.toUpperCase().padStart(2, "0")}`;
  return NAMED_ESCAPES[character] ?? numbered;
}

/** Puts escaped text in the first kind of quotes that it does not contain, as Node does. */
export function enclose(text: string): string {
  if (!text.includes("'")) return `'${text}'`;
  if (!text.includes('"')) return `"${text}"`;
  if (!text.includes("`") && !text.includes("${")) return `\`${text}\``;
  return `'${text.replaceAll("'", "\\'")}'`;
}

/** A string as Node prints it inside an object, but always in one piece. */
export function quote(text: string): string {
  return enclose(text.replace(/[^ -[\]-~\xa0-\ud7ff\ue000-\u{10ffff}]/gu, escapeCharacter));
}
