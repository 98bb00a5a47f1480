export { AbortController, AbortSignal, whenAborted } from "./abort";
export { Event, EventTarget } from "./target";
