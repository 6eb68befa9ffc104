// A HelmOp has no observedGeneration, so only its Bundle shows whether Fleet has taken an edit up:
// calculateBundle in internal/cmd/controller/helmops/reconciler.

import { isMap } from "#encoding/json.ts";
import { LABEL } from "../api/labels.ts";
import type { Bundle, HelmOp } from "../api/shapes.ts";
import { setIn } from "./merge-options.ts";
import { DEFAULT_TARGETS } from "./targeting.ts";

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
export const EXACT_VERSION = /^v?\d+\.\d+\.\d+([-+][\w.+-]+)?$/;

const ONLY_ON_HELM_OP: string[] = ["labels", "pollingInterval", "helmSecretName", "insecureSkipTLSVerify"];

/** The Bundle that Fleet makes of it, before it resolves the version. */
export function bundleOfHelmOp({ metadata: { namespace, name }, spec }: HelmOp): Bundle {
  const own = Object.fromEntries(Object.entries(spec).filter(([field]) => !ONLY_ON_HELM_OP.includes(field)));
  const chart = setIn(spec.helm ?? {}, ["repo", "chart", "version"]);
  const targets = (spec.targets ?? []).map((target, index) => ({
    ...target,
    name: target.name || `target${String(index).padStart(3, "0")}`,
    helm: target.helm && { ...chart, ...target.helm },
  }));
  return {
    metadata: {
      namespace,
      name,
      labels: { ...(spec.labels as Record<string, string>), [LABEL.helmOp]: name },
    },
    spec: {
      ...own,
      targets: targets.length > 0 ? targets : DEFAULT_TARGETS,
      helmOpOptions: setIn({
        helmOpSecretName: spec.helmSecretName,
        helmOpInsecureSkipTLSVerify: spec.insecureSkipTLSVerify,
      }),
    },
    status: {},
  };
}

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
