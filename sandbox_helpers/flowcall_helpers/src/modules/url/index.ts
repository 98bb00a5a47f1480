export { URLSearchParams } from "./search_params";
export { URL } from "./url";
