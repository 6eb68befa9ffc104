// These causes say why the Pods of a workload do not run. Each system reports these under its own finding.

import { defineCauses } from "#analysis/cause.ts";

const OF_POD = { object: "BundleDeployment", canPassByItself: true, holdsBackWait: "always" } as const;

export const WORKLOAD_CAUSES = defineCauses({
  "image-missing": {
    ...OF_POD,
    summary: "The registry does not have the container's image.",
    cure: "Name an image that exists, or revert the commit that changed it.",
  },
  "image-login": {
    ...OF_POD,
    summary: "The registry wants a login for the image, and the Pod gives none that the registry accepts.",
    cure: "Create a Secret with the registry's login, and name it in the Pod's `imagePullSecrets`.",
  },
  "image-pull": {
    ...OF_POD,
    summary:
      "The node cannot pull the image. The reason is neither a missing image nor a login, or the Event that gave the reason has expired.",
    cure: "Correct the image's name, or make the registry reachable from the node.",
  },
  crash: {
    ...OF_POD,
    summary: "A container, or an init container, exits with an error.",
    cure: "Read the container's log, and correct its settings or revert the commit that changed them.",
  },
  "out-of-memory": {
    ...OF_POD,
    summary: "A container is killed because it uses more memory than its limit allows.",
    cure: "Raise the container's memory limit.",
  },
  "config-missing": {
    ...OF_POD,
    summary:
      "A container or a volume needs a Secret or a ConfigMap that does not exist, or that lacks the key.",
    cure: "Create the Secret or ConfigMap, or add the key. The Pod then starts by itself.",
  },
  "container-refused": {
    ...OF_POD,
    summary:
      "The kubelet or the container runtime refuses to start a container, for example because it would run as root.",
    cure: "Read the reason in the Pod's Events, and correct the container's command or securityContext.",
  },
  "account-missing": {
    ...OF_POD,
    summary: "The Pod's ServiceAccount does not exist, so no Pod can be made.",
    cure: "Create the ServiceAccount.",
  },
  probe: {
    ...OF_POD,
    summary: "A container runs, but its readiness, startup or liveness probe fails.",
    cure: "Read the container's log. Then correct the application, or the probe's path, port or delay.",
  },
  mount: {
    ...OF_POD,
    summary: "A volume cannot be attached or mounted.",
    cure: "Read the reason in the Pod's Events. Then repair the storage, or correct the volume.",
  },
  "claim-pending": {
    ...OF_POD,
    summary:
      "A volume claim of the Pod does not exist, or gets no volume. Often its StorageClass is missing.",
    cure: "Create the StorageClass, or a volume that fits the claim. An existing claim cannot change its class.",
  },
  unschedulable: {
    ...OF_POD,
    summary:
      "No node can take the Pod. The reason is its resource requests, a taint, its affinity, a port or a volume.",
    cure: "Change what the Pod asks for, or add a node that fits it.",
  },
  "pod-refused": {
    ...OF_POD,
    summary: "The API server refuses the Pod, because of a quota, Pod Security, a policy or a webhook.",
    cure: "Raise the quota, repair the webhook, or change the Pod to fit the policy.",
  },
  "node-not-ready": {
    ...OF_POD,
    summary: "The Pod is on a Node that is not ready.",
    cure: "Bring the Node back. The Pods of a DaemonSet or a StatefulSet do not move by themselves.",
  },
  "job-failed": {
    ...OF_POD,
    summary: "A Job has failed, and has no Pod left that could show why. Often its deadline has cut it off.",
    cure: "Raise `activeDeadlineSeconds` if the Job needs longer. A Job that has failed runs again only when it is made anew.",
  },
});

export type WorkloadCause = keyof typeof WORKLOAD_CAUSES;
