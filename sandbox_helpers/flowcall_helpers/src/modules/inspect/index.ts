/** The costly part of `console`, loaded for the first value that is not an ordinary one. */
export { inspect, substitute, widthOf } from "./print";
export { table } from "./table";
