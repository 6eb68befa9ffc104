import type { Target } from "#analysis/analyzer.ts";
import type { KubeClient } from "#kube/client.ts";
import { hasStatus } from "#kube/errors.ts";
import { NAMESPACE } from "#kube/objects.ts";
import type { Gap } from "#store/source.ts";
import { UserError } from "#support/errors.ts";
import type { Scan, ScanOptions } from "./scan.ts";

export class NotFoundError extends UserError {}

/** A target that selects nothing is an error, which says whether it is absent or could not be looked for. */
export function requireTargets<T extends Scan>(scans: T[], { scope, systems }: ScanOptions): T[] {
  const { namespace, clusterSelector } = scope;
  for (const target of scope.targets) {
    const owner = systems.find(({ targetTypes }) => targetTypes?.includes(target.type));
    const owned = scans.filter(({ system }) => system === owner);
    const alone = {
      namespace,
      clusterSelector: target.name ? undefined : clusterSelector,
      targets: [target],
    };
    if (owned.some(({ select }) => select(alone).length > 0)) continue;
    const [scan] = owned;
    const name = nameOf(target);
    const gap = scan?.gaps.find(({ what, essential }) => essential || what === target.type.resource?.plural);
    if (gap) throw cannotLookFor(name, gap);
    const where = scan ? (namespace ? ` in ${namespace}` : "") : `: there is no ${owner?.name} here`;
    throw new NotFoundError(`${name} not found${where}`);
  }
  return scans;
}

function cannotLookFor(name: string, { what, reason, advice }: Gap): UserError {
  return new UserError(
    `cannot look for ${name}, for lack of ${what}: ${reason}${advice ? `. ${advice}` : ""}`,
  );
}

function nameOf({ type, name }: Target): string {
  if (!type.resource) return type.name;
  return name ? `${type.name}/${name}` : `a ${type.name} that matches --cluster-selector`;
}

/** A mistyped `-n` must not read as a namespace without faults. Returns a gap if it cannot be told. */
export async function requireNamespace(client: KubeClient, name: string): Promise<Gap[]> {
  try {
    if (await client.get(NAMESPACE, { name }, true)) return [];
  } catch (error) {
    if (!hasStatus(error, 403)) throw error;
    const reason = "forbidden, so it may not exist";
    return [{ what: `namespace ${name}`, cause: "forbidden", reason, essential: false }];
  }
  throw new NotFoundError(`namespace ${name} not found`);
}
