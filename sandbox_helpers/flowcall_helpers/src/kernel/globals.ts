/** The globals that cost nothing until they are used, by the module that exports them. */
export const LAZY_GLOBALS: Record<string, string[]> = {
  blob: ["Blob", "File", "FormData"],
  buffer: ["Buffer"],
  clone: ["structuredClone"],
  console: ["console"],
  dom_exception: ["DOMException"],
  encoding: ["TextEncoder", "TextDecoder", "atob", "btoa"],
  events: ["AbortController", "AbortSignal", "Event", "EventTarget"],
  fetch: ["fetch", "Headers", "Request", "Response"],
  jwt: ["jwt"],
  oauth: ["oauth"],
  require: ["require"],
  url: ["URL", "URLSearchParams"],
  web_crypto: ["crypto"],
};
