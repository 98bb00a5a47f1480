export { atob, btoa, fromBinary, toBinary } from "./base64";
export { decodeBody, decodeUtf8, TextDecoder } from "./decoder";
export { encodeUtf8, TextEncoder, utf8Length } from "./encoder";
