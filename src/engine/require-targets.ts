import { UserError } from "#support/errors.ts";
import type { Scan, ScanOptions } from "./scan.ts";

/** A target that selects nothing is an error, which says whether it is absent or could not be looked for. */
export function requireTargets<T extends Scan>(scans: T[], { scope, systems }: ScanOptions): T[] {
  const { namespace } = scope;
  for (const target of scope.targets) {
    const owner = systems.find(({ analyzer }) => analyzer.targetTypes?.includes(target.type));
    const scan = scans.find(({ system }) => system === owner);
    if (scan?.analyzer.select(scan.facts, { namespace, targets: [target] }).length) continue;
    const name = [target.type.name, target.name].filter(Boolean).join("/");
    const gap = scan?.gaps.find(({ what, essential }) => essential || what === target.type.resource?.plural);
    if (gap) throw new UserError(`cannot look for ${name}, for lack of ${gap.what}: ${gap.reason}`);
    const where = scan ? (namespace ? ` in ${namespace}` : "") : `: there is no ${owner?.name} here`;
    throw new UserError(`${name} not found${where}`);
  }
  return scans;
}
