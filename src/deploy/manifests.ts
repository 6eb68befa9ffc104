import type { V1Container, V1Deployment } from "@kubernetes/client-node";
import type { System } from "#systems/system.ts";
import { type Grant, journalRules, policyRules, rulesOf } from "./rbac.ts";

const NAME = "fleetdoctor";
const RBAC_GROUP = "rbac.authorization.k8s.io";
const METRICS_PORT = 8080;

const MAX_LABEL = 63;
const NOBODY = 65532;
const LABELS: Record<string, string> = { "app.kubernetes.io/name": NAME };

export type Workspace = NonNullable<System["workspaces"]> & { name: string; clusterNamespaces: string[] };

export type Installation = Grant & {
  namespace: string;
  image?: string;
  /** Grants rights there alone, and not across the cluster. */
  workspace?: Workspace;
};

/** With `ownsNamespace`, the namespace comes first, so that one `kubectl apply` does it all. */
export function manifestsFor(installation: Installation, ownsNamespace: boolean): object[] {
  const { namespace, role, workspace, image } = installation;
  const account = [NAME, role, ...(workspace ? [workspace.name] : [])].join("-");
  const labels = { ...LABELS, "pod-security.kubernetes.io/enforce": "restricted" };
  return [
    ...(ownsNamespace
      ? [{ apiVersion: "v1", kind: "Namespace", metadata: { name: namespace, labels } }]
      : []),
    { apiVersion: "v1", kind: "ServiceAccount", metadata: { name: account, namespace, labels: LABELS } },
    ...rbac(installation, account),
    ...(image ? [deployment(installation, account)] : []),
  ];
}

function rbac(installation: Installation, account: string): object[] {
  const { namespace, workspace } = installation;
  // Named for its account and place, so that a reader and a healer can stand side by side.
  const name = `${account}-${namespace}`;
  const object = (kind: string, where: string | undefined, fields: object): object => ({
    apiVersion: `${RBAC_GROUP}/v1`,
    kind,
    metadata: { name, namespace: where, labels: LABELS },
    ...fields,
  });
  const binding = (kind: string, where?: string): object =>
    object(where ? "RoleBinding" : "ClusterRoleBinding", where, {
      roleRef: { apiGroup: RBAC_GROUP, kind, name },
      subjects: [{ kind: "ServiceAccount", name: account, namespace }],
    });
  const role = object("ClusterRole", undefined, { rules: policyRules(installation) });
  const ofJournal = [...journalRules(installation)].flatMap(([where, rules]) => [
    object("Role", where, { rules }),
    binding("Role", where),
  ]);
  if (!workspace) return [role, binding("ClusterRole"), ...ofJournal];
  return [
    role,
    ...[workspace.name, ...workspace.clusterNamespaces].map((where) => binding("ClusterRole", where)),
    object("Role", workspace.controllerNamespace, { rules: rulesOf(workspace.controllerRights) }),
    binding("Role", workspace.controllerNamespace),
  ];
}

function deployment(installation: Installation, account: string): V1Deployment {
  const labels = { ...LABELS, "app.kubernetes.io/instance": account.slice(0, MAX_LABEL).replace(/-+$/, "") };
  return {
    apiVersion: "apps/v1",
    kind: "Deployment",
    metadata: { name: account, namespace: installation.namespace, labels },
    spec: {
      replicas: 1,
      selector: { matchLabels: labels },
      template: {
        metadata: { labels },
        spec: {
          serviceAccountName: account,
          securityContext: {
            runAsNonRoot: true,
            runAsUser: NOBODY,
            runAsGroup: NOBODY,

            seccompProfile: { type: "RuntimeDefault" },
          },
          containers: [container(installation)],
        },
      },
    },
  };
}

function container({ image, role, allow, workspace, skippedKinds }: Installation): V1Container {
  const consent = role === "heal" ? ["--yes", "--journal=secret"] : ["--dry-run"];
  return {
    name: NAME,
    image,
    args: [
      "heal",
      "--watch",
      ...consent,
      "--output=json",
      `--metrics-address=:${METRICS_PORT}`,
      ...Array.from(allow, (action) => `--allow=${action}`),
      ...(workspace
        ? [`--namespace=${workspace.name}`, `--${workspace.controllerFlag}=${workspace.controllerNamespace}`]
        : []),
      ...skippedKinds.map(({ plural }) => `--without-${plural}`),
    ],

    ports: [{ name: "metrics", containerPort: METRICS_PORT }],
    livenessProbe: { httpGet: { path: "/healthz", port: "metrics" }, timeoutSeconds: 5, failureThreshold: 6 },
    readinessProbe: { httpGet: { path: "/readyz", port: "metrics" }, timeoutSeconds: 5 },
    resources: { requests: { cpu: "50m", memory: "128Mi" }, limits: { memory: "768Mi" } },
    securityContext: {
      allowPrivilegeEscalation: false,
      readOnlyRootFilesystem: true,
      capabilities: { drop: ["ALL"] },
    },
  };
}
