/** The globals that cost nothing until they are used, by the module that exports them. */
export const LAZY_GLOBALS: Record<string, string[]> = {
  blob: ["Blob", "File", "FormData"],
  buffer: ["Buffer"],
  clone: ["structuredClone"],
  console: ["console"],
  dom_exception: ["DOMException"],
  encoding: ["TextEncoder", "TextDecoder", "atob", "btoa"],
  events: ["AbortController", "AbortSignal", "Event", "EventTarget"],
  fetch: ["fetch", "Response"],
  headers: ["Headers"],
  http: ["Request"],
  jwt: ["jwt"],
  oauth: ["oauth"],
  require: ["require"],
  search_params: ["URLSearchParams"],
  url: ["URL"],
  web_crypto: ["crypto"],
};
