import type { Scope } from "#analysis/analyzer.ts";
import type { Diagnosis } from "#analysis/diagnosis.ts";
import { UserError } from "#support/errors.ts";
import { SYSTEMS } from "#systems/index.ts";

/** A target that selects nothing is an error, which says whether it is absent or could not be looked for. */
export function requireTargets(diagnoses: Diagnosis[], { targets, namespace }: Scope): void {
  for (const target of targets) {
    const diagnosis = diagnoses.find(({ system }) => system.targetTypes.includes(target.type));
    if (diagnosis?.system.select(diagnosis.facts, { namespace, targets: [target] }).length) continue;
    const name = [target.type.name, target.name].filter(Boolean).join("/");
    const gap = diagnosis?.gaps.find(
      ({ what, essential }) => essential || what === target.type.resource?.plural,
    );
    if (gap) throw new UserError(`cannot look for ${name}, for lack of ${gap.what}: ${gap.reason}`);
    const owner = SYSTEMS.find((system) => system.targetTypes.includes(target.type));
    const where = diagnosis ? (namespace ? ` in ${namespace}` : "") : `: there is no ${owner?.name} here`;
    throw new UserError(`${name} not found${where}`);
  }
}
