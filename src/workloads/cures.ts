// These steps say what to do about each cause. Every system adds how the workload's own spec is changed there.

import type { KnownError } from "#analysis/errors/catalogue.ts";
import { type Explanation, errorNamed } from "#analysis/errors/explain.ts";
import { WEBHOOKS_STEP } from "#analysis/errors/looks.ts";
import type { Kubectl, Step } from "#analysis/step.ts";
import { targetFrom } from "#analysis/step-target.ts";
import type { Name } from "#kube/objects.ts";
import type { WorkloadCause } from "./causes.ts";
import type { Trouble, Walk } from "./types.ts";

/** `steps` are for the workload's cluster. `change` is a task for whoever owns its spec, without a full stop. */
export type WorkloadCure = { steps: Step[]; change?: string };

/** The trouble, in the namespace of its workload. */
type Placed = Trouble & { namespace: string; workload: string };

const CURES: Record<WorkloadCause, (trouble: Placed) => WorkloadCure> = {
  "image-missing": () => ({ steps: [], change: "Name an image that exists" }),
  "image-login": loginCure,
  "image-pull": (trouble) => ({
    steps: [describing(trouble, "The Pod's Events have the registry's answer, if the node reached it:")],
    change: "If the image's name is wrong, correct it",
  }),
  crash: (trouble) => ({ steps: logSteps(trouble), change: "Correct what makes the container fail" }),
  "out-of-memory": ({ container }) => ({
    steps: [],
    change: `Raise resources.limits.memory of the container ${container}`,
  }),
  "config-missing": configCure,
  "container-refused": startCure,
  "account-missing": (trouble) => ({
    steps: writing("Create the ServiceAccount. The workload then makes its Pods at its next try:", "create", [
      "ServiceAccount",
      trouble.namespace,
      errorNamed(trouble, "account-missing")?.parts.account,
    ]),
    change: "Or add the ServiceAccount to the release",
  }),
  probe: (trouble) => ({
    steps: logSteps(trouble),
    change: "Correct the application's settings, or the path, port or delay of the probe",
  }),
  mount: (trouble) => ({
    steps: [describing(trouble, "The Pod's Events have the storage driver's own words:")],
    change: "If the volume is named wrongly, correct it",
  }),
  "claim-pending": claimCure,
  unschedulable: (trouble) => ({
    steps: [
      { note: "See what the nodes offer, and which taints they have:", kubectl: ["describe", "nodes"] },
    ],
    change: `Add a node that fits the Pod, or ${SCHEDULING_CHANGES[trouble.errors?.[0]?.name ?? "unknown"] ?? "change what the Pod asks for"}`,
  }),
  "pod-refused": refusalCure,
  "node-not-ready": ({ node }) => ({
    steps: [
      {
        note: "Bring the Node back. Its conditions say since when it is down, and why:",
        kubectl: ["describe", `node/${node}`],
      },
    ],
  }),
  "job-failed": ({ reason }) => ({
    steps: [],
    change:
      reason === "DeadlineExceeded"
        ? "Raise the Job's activeDeadlineSeconds, or make its work shorter"
        : "Set the Job's restartPolicy to Never, so that its next failed Pod stays with its log",
  }),
};

const SCHEDULING_CHANGES: Partial<Record<KnownError["name"], string>> = {
  insufficient: "lower the Pod's resources.requests",
  taint: "give the Pod a toleration for the taint",
  affinity: "correct the Pod's nodeSelector or node affinity",
  "pod-affinity": "ask for fewer replicas, or loosen the rules that keep the Pods apart or together",
  "port-taken": "give the Pod another hostPort",
  cordoned: "uncordon one",
};

/** Where the walk found no cause, the only step is to look at the workload. */
export function workloadCure({ object, state, trouble }: Walk): WorkloadCure {
  const { kind, namespace = "", name } = object;
  const workload = `${kind.toLowerCase()}/${name}`;
  if (trouble) return CURES[trouble.cause]({ ...trouble, namespace, workload });
  const look: Step = {
    note: "Its conditions and Events may say more:",
    kubectl: ["describe", workload, "-n", namespace],
  };
  return { steps: state === "not-ready" ? [look] : [] };
}

/** Gives the Service of a webhook that does not answer. The API server calls it as NAME.NAMESPACE.svc. */
export function webhookServiceIn(explanation: Explanation | undefined): Required<Name> | undefined {
  const { server = "" } = errorNamed(explanation, "webhook-down")?.parts ?? {};
  const [, name, namespace] = /^([a-z\d-]+)\.([a-z\d-]+)\.svc(?::\d+)?$/.exec(server) ?? [];
  return name && namespace ? { namespace, name } : undefined;
}

function describing({ pod, workload, namespace }: Placed, note: string): Step {
  return { note, kubectl: ["describe", pod ? `pod/${pod}` : workload, "-n", namespace] };
}

function logSteps({ pod, container, namespace, hasRestarted }: Placed): Step[] {
  const kubectl: Kubectl = ["logs", `pod/${pod}`, "-c", `${container}`, "-n", namespace, "--tail=50"];
  return [
    {
      note: "The container's log says why. It may show secret values:",
      kubectl: hasRestarted ? [...kubectl, "--previous"] : kubectl,
    },
  ];
}

/** There is no step unless the kind, the namespace and the name of the core object are all known. */
function writing(
  note: string,
  verb: "create" | "edit",
  [kind, namespace, name]: (string | undefined)[],
  ...flags: string[]
): Step[] {
  const target = targetFrom({ group: "", kind, namespace, name });
  return target ? [{ note, kubectl: [verb, target, ...flags] }] : [];
}

function startCure(trouble: Placed): WorkloadCure {
  if (errorNamed(trouble, "runs-as-root"))
    return { steps: [], change: "Set securityContext.runAsUser to a number other than 0" };
  if (errorNamed(trouble, "command-missing"))
    return { steps: [], change: "Correct the container's command, or name an image that has it" };
  return {
    steps: [describing(trouble, "The Pod's Events have the node's own words:")],
    change: "If they name the container's command or settings, correct those",
  };
}

function loginCure({ namespace, pullSecret }: Placed): WorkloadCure {
  const flags = ["--type=kubernetes.io/dockerconfigjson", "--from-file=.dockerconfigjson=DOCKER_CONFIG_FILE"];
  if (!pullSecret)
    return {
      steps: [],
      change:
        "Check the image's name. If it is right, name a Secret with the registry's login in the Pod's imagePullSecrets",
    };
  const note = "If that Secret does not exist yet, create it. If it does, its login needs renewing:";
  return {
    steps: writing(note, "create", ["Secret", namespace, pullSecret], ...flags),
    change: "Or, if the image's name is wrong, correct it",
  };
}

function configCure(trouble: Placed): WorkloadCure {
  const { namespace } = trouble;
  const { secret, configMap, key, holderKind, holder } = trouble.errors?.[0]?.parts ?? {};
  const change = "Or, if the Pod names the wrong one, correct that";
  if (key)
    return {
      steps: writing(`Add the key ${key}. The Pod then starts by itself:`, "edit", [
        holderKind,
        namespace,
        holder,
      ]),
      change,
    };
  const note = "Create the missing object, with the keys that the Pod reads. The Pod then starts by itself:";
  return {
    steps: writing(
      note,
      "create",
      [secret ? "Secret" : "ConfigMap", namespace, secret ?? configMap],
      "--from-literal=KEY=VALUE",
    ),
    change,
  };
}

/** No step deletes the claim, although a claim cannot change its class: that is for a person to weigh. */
function claimCure({ claim, namespace, reason, ...trouble }: Placed): WorkloadCure {
  if (reason === "NotFound")
    return { steps: [], change: "Add the claim to the release, or correct the Pod's claimName" };
  const classes: Step = {
    note: "A claim cannot change its class, so create a StorageClass with that name. These are the ones that exist:",
    kubectl: ["get", "storageclasses"],
  };
  const look: Step = {
    note: "The claim needs a volume that fits it, or a StorageClass whose provisioner runs. Its Events say which is lacking:",
    kubectl: [
      "describe",
      claim ? `persistentvolumeclaim/${claim}` : "persistentvolumeclaims",
      "-n",
      namespace,
    ],
  };
  return { steps: [errorNamed(trouble, "storage-class-missing") ? classes : look] };
}

function refusalCure(trouble: Placed): WorkloadCure {
  const [{ name, parts } = { name: "unknown", parts: {} } as KnownError] = trouble.errors ?? [];
  if (name === "quota")
    return {
      steps: writing("Raise the quota:", "edit", ["ResourceQuota", trouble.namespace, parts.quota]),
      change: "Or lower the Pod's requests, or its replicas",
    };
  if (name === "quota-unspecified")
    return { steps: [], change: "Give each container the requests and limits that the quota counts" };
  if (name === "pod-security")
    return { steps: [], change: `Give the Pod a securityContext that the level ${parts.level} allows` };
  if (name === "webhook-down") return { steps: [WEBHOOKS_STEP] };
  const events: Kubectl = ["events", "--types=Warning", "-n", trouble.namespace];
  return {
    steps: [{ note: "The Events have the whole refusal:", kubectl: events }],
    change: "Change the Pod to fit the policy, or ask the policy's owner for an exception",
  };
}
