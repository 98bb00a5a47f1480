import * as library from "luxon";

export default { ...library };
