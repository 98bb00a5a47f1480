import * as library from "fast-xml-parser";

export default { ...library };
