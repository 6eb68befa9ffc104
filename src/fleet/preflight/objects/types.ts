import type { Identity } from "../resources.ts";
import type { Manifest } from "./fleet-cli.ts";

/** The objects of one release, by their identity. */
export type Objects = Map<string, { identity: Identity; manifest: Manifest }>;

/** What a Bundle installs on the clusters that were rendered alike. */
export type Installed = { clusters: string[]; objects: Objects };
