// What to do when the agent cannot install a release.

import type { KnownError } from "#analysis/known-errors.ts";
import type { Step } from "#analysis/step.ts";
import { patchStep } from "#analysis/step.ts";
import type { AgentError } from "../../api/conditions.ts";
import { DEFAULT_SYSTEM_NAMESPACE, isAgentBundle, parseRelease } from "../../api/names.ts";
import { gitRepoOf } from "../../facts/state.ts";
import { endConflictStep, unlockSteps } from "../release-evidence.ts";
import { agentStepsFor, kubeContextOf, resourceStep } from "./downstream.ts";
import type { Cure, Troubled } from "./resources.ts";
import { redeploying } from "./resources.ts";
import { addingStep, authorStep, fleetWords, settingStep } from "./settings.ts";

type Remedy = (troubled: Troubled, names: string[], error: AgentError) => Step[];

const onCluster = ({ deployment }: Troubled, note: string, ...kubectl: string[]): Step[] => [
  { note, kubectl, context: kubeContextOf(deployment) },
];

function namespaceOf({ deployment }: Troubled): string {
  return parseRelease(deployment.release)?.namespace ?? deployment.namespace ?? "default";
}

const createSource =
  (...kind: string[]): Remedy =>
  (troubled, [name = ""]) =>
    onCluster(
      troubled,
      "Create it, with the key and in the namespace that helm.valuesFrom names:",
      "create",
      ...kind,
      name,
      "-n",
      namespaceOf(troubled),
      "--from-file=values.yaml",
    );

/** The first that the error has is used. */
const REMEDIES: Partial<Record<KnownError, Remedy>> = {
  "cluster-scoped": allowClusterScope,
  "not-owned": (troubled, [kind, name, namespace]) => [
    settingStep(troubled, "If the release should own that object, and delete it when it is uninstalled", {
      helm: { takeOwnership: true },
    }),
    ...resourceStep(
      troubled.deployment,
      { kind, name, namespace },
      "Or delete the object, with any data that it holds:",
      ["delete"],
    ),
  ],
  immutable: (troubled, _, { known }) => {
    const [kind, name] = known?.invalid ?? [];
    // Its Pods and volumes outlast it, and the new one adopts them.
    const flags = kind === "StatefulSet" ? ["--cascade=orphan"] : [];
    const note =
      "Undo the change in Git, or delete the object, so that it is made anew. A Job then runs again, and a volume claim loses its data:";
    return resourceStep(troubled.deployment, { kind, name, namespace: namespaceOf(troubled) }, note, [
      "delete",
      ...flags,
    ]);
  },
  "kind-missing": (troubled) => [
    addingStep(troubled, "Deploy the Bundle with that CRD to this cluster. To have this one wait for it", {
      path: ["dependsOn"],
      entries: [{ name: "CRD_BUNDLE" }],
      hasOthers: Boolean(troubled.deployment.dependsOn?.length),
    }),
  ],
  "secret-missing": createSource("secret", "generic"),
  "configmap-missing": createSource("configmap"),
  "source-key-missing": ({ deployment }, [key, kind, namespace, name]) =>
    resourceStep(deployment, { kind, namespace, name }, `Add the key ${key}:`, ["edit"]),
  "namespace-missing": (troubled, [name = ""]) =>
    onCluster(troubled, "Create it, or add it to the Bundle:", "create", "namespace", name),
  "namespace-terminating": (troubled, [name = ""]) =>
    onCluster(
      troubled,
      "Nothing can be installed there until it is gone. Its conditions say what holds that up:",
      "describe",
      `namespace/${name}`,
    ),
  "none-deployed": (troubled, [name = ""]) =>
    onCluster(
      troubled,
      "That is what helm uninstall --keep-history leaves. Delete the history. No object is removed, and the agent installs afresh, with the install hooks:",
      "delete",
      "secrets",
      "-n",
      namespaceOf(troubled),
      "-l",
      `owner=helm,name=${name}`,
    ),
  "account-missing": (troubled, [name = ""]) =>
    onCluster(
      troubled,
      "Create it in the agent's namespace, and bind to it the rights that the release needs:",
      "create",
      "serviceaccount",
      name,
      "-n",
      DEFAULT_SYSTEM_NAMESPACE,
    ),
  forbidden: (troubled, [account = "", , resource = ""]) => {
    const [name, namespace] = [
      `${troubled.group.ref.name}-${resource.replace("/", "-")}`,
      namespaceOf(troubled),
    ];
    return [
      ...onCluster(
        troubled,
        "If the account should have that right:",
        "create",
        "role",
        name,
        "-n",
        namespace,
        "--verb=*",
        `--resource=${resource}`,
      ),
      {
        kubectl: [
          "create",
          "rolebinding",
          name,
          "-n",
          namespace,
          `--role=${name}`,
          `--serviceaccount=${account}`,
        ],
        context: kubeContextOf(troubled.deployment),
      },
    ];
  },
  quota: (troubled, [name]) =>
    resourceStep(
      troubled.deployment,
      { kind: "ResourceQuota", name, namespace: namespaceOf(troubled) },
      "Raise the quota, or ask for less in Git:",
      ["edit"],
    ),
  "webhook-down": (troubled) =>
    onCluster(
      troubled,
      "Start the service behind that webhook. This lists each webhook's:",
      "get",
      "validatingwebhookconfigurations,mutatingwebhookconfigurations",
      "-o",
      "custom-columns=WEBHOOK:.webhooks[*].name,SERVICE:.webhooks[*].clientConfig.service",
    ),
  "hook-failed": (troubled) =>
    onCluster(troubled, "The log of the hook's Job says why:", "get", "jobs", "-n", namespaceOf(troubled)),
};

export function agentErrorCure(troubled: Troubled, error: AgentError): Cure {
  const { facts, deployment } = troubled;
  if (error.cause === "lock") return { next: unlockSteps(deployment) };
  if (error.cause === "conflict" && deployment.release) return { next: [endConflictStep(deployment)] };
  if (error.cause === "checksum" || isAgentBundle(deployment.ref))
    return { next: agentStepsFor(facts, deployment) };
  const [name, remedy] = Object.entries(REMEDIES).find(([known]) => error.known?.[known as KnownError]) ?? [];
  const exact = remedy?.(troubled, error.known?.[name as KnownError] ?? [], error) ?? [];
  const steps = exact.length > 0 ? exact : generalSteps(troubled, error);
  // Trying the same files again cannot cure an error in them.
  if (!error.isFinal || error.known?.template) return { next: steps };
  const again = redeploying(
    troubled,
    "If the cause was on the cluster, and is gone, have the agent try again:",
  );
  return { repair: again.repair, next: [...steps, ...again.next] };
}

function generalSteps(troubled: Troubled, { cause, known }: AgentError): Step[] {
  if (cause === "timeout")
    return [
      ...onCluster(troubled, "See what does not get ready:", "get", "pods,jobs", "-n", namespaceOf(troubled)),
      settingStep(troubled, "If it only needs longer", { helm: { timeoutSeconds: 900 } }),
    ];
  const [file] = known?.template ?? [];
  if (file) return [authorStep(troubled, `${file}, or the values that it reads,`)];
  const lead = cause === "other" ? "Unless the cause is on the cluster, correct" : undefined;
  return [authorStep(troubled, "what the error names", lead)];
}

function allowClusterScope(troubled: Troubled): Step[] {
  const { facts, group } = troubled;
  const repo = group.bundle && gitRepoOf(facts, group.bundle);
  const defaultNamespace = namespaceOf(troubled);
  const goal =
    "That may be a fence for a tenant. If not, keep the release in its namespace, or Fleet uninstalls it";
  if (!repo?.targetNamespace)
    return [settingStep(troubled, `${goal}. To do so`, { namespace: null, defaultNamespace })];
  return [
    settingStep(troubled, `${goal}. For this and every other Bundle of the GitRepo`, { defaultNamespace }),
    patchStep(fleetWords(repo.ref), { spec: { targetNamespace: null } }, "Only then remove targetNamespace:"),
  ];
}
