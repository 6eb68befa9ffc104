import { version } from "../package.json";

export const VERSION: string = version;

/** The `apiVersion` of everything that we print as JSON or YAML. */
export const API_VERSION = "fleetdoctor/v1";
