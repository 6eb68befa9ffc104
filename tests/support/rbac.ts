import type { ControlPlane } from "./control-plane.ts";
import { collectionPath, ensureNamespace } from "./objects.ts";
import { eventually } from "./wait.ts";

const RBAC = "rbac.authorization.k8s.io";

export async function tokenOf(cluster: ControlPlane, namespace: string, account: string) {
  const path = `/api/v1/namespaces/${namespace}/serviceaccounts/${account}/token`;
  return (await cluster.call("POST", path, { spec: {} })).status.token;
}

/** The kubeconfig of a new user, who has these verbs on everything in each namespace and no other right. */
export async function userWith(
  cluster: ControlPlane,
  name: string,
  verbsByNamespace: Record<string, string[]>,
  apiGroups = ["*"],
) {
  for (const [namespace, verbs] of Object.entries(verbsByNamespace)) {
    await ensureNamespace(cluster, namespace);
    const typed = (kind: string) => ({ apiVersion: `${RBAC}/v1`, kind, metadata: { name, namespace } });
    const role = { ...typed("Role"), rules: [{ apiGroups, resources: ["*"], verbs }] };
    const binding = {
      ...typed("RoleBinding"),
      roleRef: { apiGroup: RBAC, kind: "Role", name },
      subjects: [{ kind: "User", name }],
    };
    for (const object of [role, binding]) await cluster.call("POST", collectionPath(object), object);
    await untilAllowed(cluster, name, {
      namespace,
      verb: verbs[0],
      group: apiGroups[0],
      resource: "secrets",
    });
  }
  return cluster.writeKubeconfig(name, { user: { token: cluster.token, as: name } });
}

export function untilAllowed(cluster: ControlPlane, user: string, resourceAttributes: object) {
  const review = () =>
    cluster.call("POST", "/apis/authorization.k8s.io/v1/subjectaccessreviews", {
      spec: { user, resourceAttributes },
    });
  return eventually(async () => (await review()).status.allowed, `${user} has its rights`);
}
