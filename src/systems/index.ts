import type { TargetType } from "#analysis/analyzer.ts";
import type { Cause } from "#analysis/cause.ts";
import type { CatalogueEntry } from "#analysis/finding.ts";
import { cozystack } from "./cozystack/index.ts";
import { fleet } from "./fleet/index.ts";
import { helmController } from "./helm-controller/index.ts";
import { stringData } from "./stringdata/index.ts";
import type { System } from "./system.ts";

export const SYSTEMS: System[] = [fleet, helmController, cozystack, stringData];
export const CATALOGUE: CatalogueEntry[] = SYSTEMS.flatMap(({ analyzer }) => analyzer.catalogue);
export const CODES_AND_CAUSES: string[] = CATALOGUE.flatMap(({ code, causes = {} }) => [
  code,
  ...Object.keys(causes),
]);
export const TARGET_TYPES: TargetType[] = SYSTEMS.flatMap(({ targetTypes = [] }) => targetTypes);
export const SYSTEM_OPTIONS: NonNullable<System["options"]> = Object.assign(
  {},
  ...SYSTEMS.map(({ options }) => options),
);
export const OPT_INS: Record<string, string> = Object.fromEntries(
  SYSTEMS.flatMap(({ repairer }) => [
    ...Object.entries(repairer?.optIns ?? {}),
    ...(repairer?.actions ?? []).flatMap(({ name, risk }) => (risk ? [[name, risk]] : [])),
  ]),
);

/** The names of the systems that a cluster can have, as opposed to searches that run on any. */
export const INSTALLABLE: string[] = SYSTEMS.filter(({ loader }) => loader.markers.length > 0).map(
  ({ name }) => name,
);

export const WAIT_CAUSES: Cause[] = SYSTEMS.flatMap(({ analyzer }) => analyzer.waitCauses ?? []);
