// These steps say what to do when the account that a deployment installs as lacks a right.

import type { Parts } from "#analysis/errors/record.ts";
import type { Step } from "#analysis/step.ts";
import { targetFrom } from "#analysis/step-target.ts";
import { onCluster } from "./downstream.ts";
import type { Troubled } from "./settings.ts";

const RBAC = "rbac.authorization.k8s.io";

/** Helm uses these verbs on the objects of a release. `escalate`, `bind` and `impersonate` would raise the account's rights. */
const HELM_VERBS: string[] = ["get", "list", "watch", "create", "update", "patch", "delete"];

/** An empty `scope` is the cluster scope. */
type Grant = { verbs: string[]; resource: string; scope: string; resourceName?: string };

export function forbiddenSteps(troubled: Troubled, parts: Parts): Step[] {
  const { accountNamespace, account, verb = "", resource = "", resourceGroup, scope } = parts;
  if (!account) return [];
  if (scope === undefined || !HELM_VERBS.includes(verb))
    return [
      onCluster(
        troubled.deployment,
        `With that right, the account could give itself more rights. See what is bound to ${accountNamespace}/${account}:`,
        ["get", "rolebindings,clusterrolebindings", "-A", "-o", "wide"],
      ),
    ];
  const [plural, subresource] = resource.split("/");
  const qualified = [[plural, resourceGroup].filter(Boolean).join("."), subresource]
    .filter(Boolean)
    .join("/");
  // Helm only makes the release's namespace. It never needs to delete one.
  const isNamespace = qualified === "namespaces";
  return grantSteps(troubled, parts, {
    verbs: isNamespace || subresource ? [verb] : HELM_VERBS,
    resource: qualified,
    scope,
    resourceName: (isNamespace && verb !== "create" && scope) || undefined,
  });
}

/** The API server takes a request for a Namespace to be in that namespace, so a Role there is enough. */
export function namespaceLabelSteps(troubled: Troubled, parts: Parts): Step[] {
  const { labelled: scope = "" } = parts;
  return grantSteps(troubled, parts, {
    verbs: ["get", "update"],
    resource: "namespaces",
    scope,
    resourceName: scope,
  });
}

function grantSteps({ deployment }: Troubled, { accountNamespace, account }: Parts, grant: Grant): Step[] {
  const { verbs, resource, scope, resourceName } = grant;
  const kind = scope ? "Role" : "ClusterRole";
  // Two accounts, or two grants of one resource, must not get the same name.
  const name = [account, ...(verbs === HELM_VERBS ? [] : verbs), resource.replace("/", "-")].join("-");
  const [role, binding] = [kind, `${kind}Binding`].map((one) =>
    targetFrom({ group: RBAC, kind: one, namespace: scope, name }),
  );
  if (!role || !binding) return [];
  const reach = resourceName
    ? `namespace ${resourceName} itself, which includes its Pod Security labels`
    : `all ${resource} ${scope ? `in namespace ${scope}` : "of the whole cluster"}`;
  const note = `Whoever can commit to this Bundle acts as that account. If they may ${verbs.join(", ")} ${reach}, grant that:`;
  const rule = [
    `--verb=${verbs}`,
    `--resource=${resource}`,
    ...(resourceName ? [`--resource-name=${resourceName}`] : []),
  ];
  const subject = `--serviceaccount=${accountNamespace}:${account}`;
  return [
    onCluster(deployment, note, ["create", role, ...rule]),
    onCluster(deployment, undefined, ["create", binding, `--${kind.toLowerCase()}=${name}`, subject]),
  ];
}
