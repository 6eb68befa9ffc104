import type { V1Container, V1Deployment, V1PolicyRule } from "@kubernetes/client-node";
import type { Role } from "./rbac.ts";

const NAME = "fleetdoctor";
const RBAC_GROUP = "rbac.authorization.k8s.io";
const METRICS_PORT = 8080;
const STATE_FOLDER = "/var/lib/state";
const NOBODY = 65532;
const LABELS: Record<string, string> = { "app.kubernetes.io/name": NAME };

export type Installation = {
  namespace: string;
  role: Role;
  rules: V1PolicyRule[];
  allow: string[];
  image?: string;
};

/** With `ownsNamespace`, the namespace comes first, so that one `kubectl apply` does it all. */
export function manifestsFor(installation: Installation, ownsNamespace: boolean): object[] {
  const { namespace, role, rules, image } = installation;
  // Named for its role and place, so that a reader and a healer can stand side by side.
  const clusterWide = { name: `${NAME}-${role}-${namespace}`, labels: LABELS };
  const account = `${NAME}-${role}`;
  return [
    ...(ownsNamespace
      ? [
          {
            apiVersion: "v1",
            kind: "Namespace",
            metadata: {
              name: namespace,
              labels: { ...LABELS, "pod-security.kubernetes.io/enforce": "restricted" },
            },
          },
        ]
      : []),
    { apiVersion: "v1", kind: "ServiceAccount", metadata: { name: account, namespace, labels: LABELS } },
    { apiVersion: `${RBAC_GROUP}/v1`, kind: "ClusterRole", metadata: clusterWide, rules },
    {
      apiVersion: `${RBAC_GROUP}/v1`,
      kind: "ClusterRoleBinding",
      metadata: clusterWide,
      roleRef: { apiGroup: RBAC_GROUP, kind: "ClusterRole", name: clusterWide.name },
      subjects: [{ kind: "ServiceAccount", name: account, namespace }],
    },
    ...(image ? [deployment(installation, account)] : []),
  ];
}

function deployment(installation: Installation, account: string): V1Deployment {
  const labels = { ...LABELS, "app.kubernetes.io/instance": account };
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
            fsGroup: NOBODY,
            seccompProfile: { type: "RuntimeDefault" },
          },
          containers: [container(installation)],
          volumes: [{ name: "journal", emptyDir: { sizeLimit: "128Mi" } }],
        },
      },
    },
  };
}

function container({ image, role, allow }: Installation): V1Container {
  const consent = role === "heal" ? "--yes" : "--dry-run";
  return {
    name: NAME,
    image,
    args: [
      "heal",
      "--watch",
      consent,
      "--output=json",
      `--metrics-address=:${METRICS_PORT}`,
      ...allow.map((action) => `--allow=${action}`),
    ],
    env: [{ name: "XDG_STATE_HOME", value: STATE_FOLDER }],
    ports: [{ name: "metrics", containerPort: METRICS_PORT }],
    livenessProbe: { httpGet: { path: "/healthz", port: "metrics" }, timeoutSeconds: 5, failureThreshold: 6 },
    readinessProbe: { httpGet: { path: "/readyz", port: "metrics" }, timeoutSeconds: 5 },
    resources: { requests: { cpu: "50m", memory: "128Mi" }, limits: { memory: "768Mi" } },
    securityContext: {
      allowPrivilegeEscalation: false,
      readOnlyRootFilesystem: true,
      capabilities: { drop: ["ALL"] },
    },
    volumeMounts: [{ name: "journal", mountPath: STATE_FOLDER }],
  };
}
