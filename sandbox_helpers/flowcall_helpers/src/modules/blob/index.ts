export { Blob, bytesOf, File } from "./blob";
export { FormData } from "./form_data";
export { readForm, writeMultipart } from "./multipart";
