/** The part of `console` that most functions do without. */
export { quote } from "../../shared/quote";
export { inColumns } from "./columns";
export { plainStack } from "./errors";
export { format, inspectFully } from "./format";
export { methods } from "./methods";
