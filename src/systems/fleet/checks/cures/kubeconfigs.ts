// These steps say what to do when Fleet's controller cannot reach a cluster through its kubeconfig Secret.

import { type Explanation, errorNamed } from "#analysis/errors/explain.ts";
import { patchStep, type Step } from "#analysis/step.ts";
import { targetOf } from "#analysis/step-target.ts";
import { SECRET } from "#kube/objects.ts";
import { LABEL } from "../../api/labels.ts";
import type { ClusterFacts } from "../../facts/types.ts";
import { fleetTarget } from "./settings.ts";

export function kubeconfigSteps(
  { ref, labels, kubeconfigSecret }: ClusterFacts,
  failure: Explanation,
): Step[] {
  if (!kubeconfigSecret)
    return [
      {
        note: "See which Secret spec.kubeConfigSecret names:",
        kubectl: ["get", fleetTarget(ref), "-o", "yaml"],
      },
    ];
  const secret = targetOf(SECRET, kubeconfigSecret);
  const { server } = errorNamed(failure, "certificate")?.parts ?? {};
  if (server?.startsWith("rancher.cattle-system"))
    return [
      {
        note: "Fleet reaches the cluster through Rancher's own Service, and the kubeconfig's certificate-authority-data is Rancher's internal CA. That CA, in the Secret tls-rancher-internal-ca, must have signed the certificate that Rancher serves there. Do not edit the kubeconfig. This lists Rancher's certificates with their ages:",
        kubectl: ["get", "secrets", "-n", "cattle-system", "--field-selector=type=kubernetes.io/tls"],
      },
    ];
  const rancherId = labels?.[LABEL.rancherId];
  // Rancher writes that Secret, and keeps to a form of its own: pkg/provisioningv2/kubeconfig in its source.
  if (rancherId) {
    const look: Step = {
      note: "Rancher owns the kubeconfig Secret, so do not edit it. Fleet reaches the cluster through Rancher. Check that Rancher shows the cluster as Ready and Connected:",
      kubectl: ["describe", `cluster.management.cattle.io/${rancherId}`],
    };
    const renew: Step = {
      note: "If it does, delete the Secret, and Rancher makes a new one. Until then, nothing that uses it reaches the cluster:",
      kubectl: ["delete", secret],
    };
    const isRenewable =
      secret.name === `${ref.name}-kubeconfig` && errorNamed(failure, "login", "certificate");
    return isRenewable ? [look, renew] : [look];
  }
  const goal = errorNamed(failure, "certificate")
    ? "a kubeconfig whose certificate-authority-data has signed the server's certificate"
    : "a kubeconfig with which Fleet's controller can reach the cluster";
  return errorNamed(failure, "secret-missing")
    ? [
        {
          note: `Create the Secret, with ${goal}:`,
          kubectl: ["create", secret, "--from-file=value=KUBECONFIG"],
        },
      ]
    : [
        patchStep(
          secret,
          { data: { value: "BASE64_OF_KUBECONFIG" } },
          `If the cluster is up, give the Secret ${goal}:`,
        ),
      ];
}
