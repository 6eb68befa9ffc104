// A HelmOp has no observedGeneration, so only its Bundle shows whether Fleet has taken an edit up:
// calculateBundle in internal/cmd/controller/helmops/reconciler.
import { isMap } from "#encoding/json.ts";
import type { Bundle, HelmOp } from "../api/shapes.ts";

/** Fleet copies these as they are. A Policy can fill in others, such as the service account. */
const COPIED = [
  "defaultNamespace",
  "namespace",
  "paused",
  "forceSyncGeneration",
  "dependsOn",
  "diff",
] as const;
const COPIED_IN_HELM = ["repo", "chart", "releaseName", "values", "templateValues", "valuesFrom"] as const;
/** Anything else is a range, which Fleet resolves. */
const EXACT_VERSION = /^v?\d+\.\d+\.\d+([-+][\w.+-]+)?$/;

/** The paths of the HelmOp's fields that its Bundle does not have yet. */
export function pendingEdits({ spec }: HelmOp, { spec: made }: Bundle): string[] {
  const differ = (a: unknown, b: unknown): boolean => !Bun.deepEquals(orNothing(a), orNothing(b));
  const [wanted, resolved] = [spec, made].map(({ helm }) =>
    String(helm?.version ?? "").replace(/^v|\+.*/g, ""),
  );
  const targetsOf = ({ targets = [] }: Pick<Bundle["spec"], "targets">): unknown[] =>
    targets.map(({ clusterName, clusterSelector, clusterGroup, clusterGroupSelector, helm }) =>
      [clusterName, clusterSelector, clusterGroup, clusterGroupSelector, helm?.values].map(orNothing),
    );
  return [
    ...COPIED.filter((field) => differ(spec[field], made[field])),
    ...COPIED_IN_HELM.filter((field) => differ(spec.helm?.[field], made.helm?.[field])).map(
      (field) => `helm.${field}`,
    ),
    ...(EXACT_VERSION.test(String(spec.helm?.version)) && wanted !== resolved ? ["helm.version"] : []),
    ...(spec.targets?.length && differ(targetsOf(spec), targetsOf(made)) ? ["targets"] : []),
  ];
}

/** Go leaves out whatever is empty or false, at any depth. */
function orNothing(value: unknown): unknown {
  if (Array.isArray(value)) return value.length > 0 ? value.map(orNothing) : undefined;
  if (!isMap(value)) return value || undefined;
  const kept = Object.entries(value).flatMap(([key, member]) =>
    orNothing(member) === undefined ? [] : [[key, orNothing(member)]],
  );
  return kept.length > 0 ? Object.fromEntries(kept) : undefined;
}
