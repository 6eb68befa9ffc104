import type { System, TargetType } from "#analysis/analyzer.ts";
import type { CatalogueEntry } from "#analysis/finding.ts";
import { cozystack } from "./cozystack/index.ts";
import { fleet } from "./fleet/index.ts";
import { helmController } from "./helm-controller/index.ts";
import { stringData } from "./stringdata/index.ts";

export const SYSTEMS: System[] = [fleet, helmController, cozystack, stringData];

export const CATALOGUE: CatalogueEntry[] = SYSTEMS.flatMap((system) => system.catalogue);
export const CODES_AND_CAUSES: string[] = [
  ...new Set(CATALOGUE.flatMap(({ code, causes = {} }) => [code, ...Object.keys(causes)])),
];
export const TARGET_TYPES: TargetType[] = SYSTEMS.flatMap((system) => system.targetTypes);
export const OPT_INS: Record<string, string> = Object.fromEntries(
  SYSTEMS.flatMap(({ optIns = {}, actions }) => [
    ...Object.entries(optIns),
    ...actions.flatMap(({ name, risk }) => (risk ? [[name, risk]] : [])),
  ]),
);

/** The names of the systems that a cluster can have, as opposed to searches that run on any. */
export const INSTALLABLE: string[] = SYSTEMS.filter(({ markers }) => markers.length > 0).map(
  ({ name }) => name,
);
