import { constants } from "./fs/constants.ts";
import { errno, signals } from "./system-errors.ts";

export default { ...errno, ...signals, ...constants };
