import type { Analyzer, TargetType } from "#analysis/analyzer.ts";
import type { CatalogueEntry } from "#analysis/finding.ts";
import { cozystack } from "./cozystack/index.ts";
import { fleet } from "./fleet/index.ts";
import { helmController } from "./helm-controller/index.ts";
import { stringData } from "./stringdata/index.ts";
import type { System } from "./system.ts";

export const SYSTEMS: System[] = [fleet, helmController, cozystack, stringData];
const ANALYZERS: Analyzer[] = SYSTEMS.map(({ analyzer }) => analyzer);

export const CATALOGUE: CatalogueEntry[] = ANALYZERS.flatMap(({ catalogue }) => catalogue);
export const CODES_AND_CAUSES: string[] = CATALOGUE.flatMap(({ code, causes = {} }) => [
  code,
  ...Object.keys(causes),
]);
export const TARGET_TYPES: TargetType[] = ANALYZERS.flatMap(({ targetTypes = [] }) => targetTypes);
export const ANALYZER_OPTIONS: NonNullable<Analyzer["options"]> = Object.assign(
  {},
  ...ANALYZERS.map(({ options }) => options),
);
export const OPT_INS: Record<string, string> = Object.fromEntries(
  SYSTEMS.flatMap(({ repairer }) => [
    ...Object.entries(repairer?.optIns ?? {}),
    ...(repairer?.actions ?? []).flatMap(({ name, risk }) => (risk ? [[name, risk]] : [])),
  ]),
);

/** The names of the systems that a cluster can have, as opposed to searches that run on any. */
export const INSTALLABLE: string[] = SYSTEMS.filter(({ analyzer }) => analyzer.markers.length > 0).map(
  ({ name }) => name,
);
