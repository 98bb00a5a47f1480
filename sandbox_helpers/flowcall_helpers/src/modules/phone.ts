import * as library from "libphonenumber-js";

// Callable, as it is in Node.
export default Object.assign(library.default.bind(undefined), library);
