import type { V1Container, V1Deployment, V1ObjectMeta } from "@kubernetes/client-node";
import type { System } from "#systems/system.ts";
import { alertRules } from "./alerts.ts";
import { type Grant, journalRules, policyRules, rulesOf } from "./rbac.ts";

const NAME = "fleetdoctor";
const RBAC_GROUP = "rbac.authorization.k8s.io";
const METRICS_PORT = 8080;

const MAX_LABEL = 63;
const NOBODY = 65532;
const ACCEPT_FOLDER = "/etc/fleetdoctor";
const ACCEPT_KEY = "accept.yaml";
const LABELS: Record<string, string> = { "app.kubernetes.io/name": NAME };

export type Workspace = NonNullable<System["workspaces"]> & { name: string; clusterNamespaces: string[] };

export type Installation = Grant & {
  namespace: string;
  image?: string;
  /** The text of the file of accepted problems. */
  accepted?: string;
  stuckAfter?: string;
  hasPrometheusOperator?: boolean;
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
    ...(image ? watcher(installation, account) : []),
  ];
}

function watcher(installation: Installation, account: string): object[] {
  const { namespace, accepted, hasPrometheusOperator } = installation;
  const labels = { ...LABELS, "app.kubernetes.io/instance": account.slice(0, MAX_LABEL).replace(/-+$/, "") };
  const metadata = { name: account, namespace, labels };
  const monitoring = (kind: string, spec: object): object => ({
    apiVersion: "monitoring.coreos.com/v1",
    kind,
    metadata,
    spec,
  });
  return [
    ...(accepted === undefined
      ? []
      : [{ apiVersion: "v1", kind: "ConfigMap", metadata, data: { [ACCEPT_KEY]: accepted } }]),
    deployment(installation, metadata),
    ...(hasPrometheusOperator
      ? [
          monitoring("PodMonitor", {
            selector: { matchLabels: labels },
            podMetricsEndpoints: [{ port: "metrics" }],
          }),
          monitoring("PrometheusRule", alertRules(installation.namespace, true)),
        ]
      : []),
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

function deployment(installation: Installation, metadata: V1ObjectMeta): V1Deployment {
  const { name, labels } = metadata;
  // With both ways in place, a Prometheus that honours each would scrape it twice.
  const annotations = installation.hasPrometheusOperator
    ? undefined
    : { "prometheus.io/scrape": "true", "prometheus.io/port": `${METRICS_PORT}` };
  return {
    apiVersion: "apps/v1",
    kind: "Deployment",
    metadata,
    spec: {
      replicas: 1,
      selector: { matchLabels: labels },
      template: {
        metadata: { labels, annotations },
        spec: {
          serviceAccountName: name,
          volumes:
            installation.accepted === undefined ? undefined : [{ name: "accept", configMap: { name } }],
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

function container(installation: Installation): V1Container {
  const { image, role, allow, workspace, skippedKinds, accepted, stuckAfter, downstream } = installation;
  const accept = accepted === undefined ? undefined : `${ACCEPT_FOLDER}/${ACCEPT_KEY}`;
  const passedOn = Object.entries({ accept, "stuck-after": stuckAfter, downstream });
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
      ...passedOn.flatMap(([flag, value]) => (value ? `--${flag}=${value}` : [])),
    ],
    // The whole folder, since the kubelet never updates a file that is mounted by subPath.
    volumeMounts: accept ? [{ name: "accept", mountPath: ACCEPT_FOLDER, readOnly: true }] : undefined,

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
