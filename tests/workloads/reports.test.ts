// Public reports of Pods that did not run, edited into recordings. The right answers are model-labelled.

import { expect, test } from "bun:test";
import { find, without } from "../helm-controller/dumps.ts";
import { liveLease } from "../support/fleet.ts";
import { listOf, runHere } from "../support/in-process.ts";
import { recording } from "../support/objects.ts";
import { downstreamFile } from "../support/releases.ts";

const SYSTEM = "cattle-fleet-system";
const crashed = (message: string) => ({
  state: { waiting: { reason: "CrashLoopBackOff" } },
  lastState: { terminated: { exitCode: 1, message } },
});

/** A workload of Fleet's with one Pod, whose container has this status. Without a status there is no Pod. */
function machinery(name: string, container?: object, { kind = "Deployment", conditions = [] } = {}) {
  const metadata = { name, namespace: SYSTEM, generation: 1, labels: { app: name } };
  const spec = { containers: [{ name, image: "rancher/fleet:v0.16.1" }], nodeName: "node-1" };
  const status = { phase: "Running", containerStatuses: [{ name, ...container }] };
  return [
    {
      apiVersion: "apps/v1",
      kind,
      metadata,
      spec: { replicas: 1, selector: { matchLabels: metadata.labels }, template: { spec } },
      status: { observedGeneration: 1, replicas: 1, updatedReplicas: 1, conditions },
    },
    ...(container
      ? [{ apiVersion: "v1", kind: "Pod", metadata: { ...metadata, name: `${name}-0` }, spec, status }]
      : []),
  ];
}

function ofHelmJob(error: string) {
  const objects = recording("reported-symptoms/pod-unschedulable.json");
  find(objects, "Pod").status = {
    phase: "Running",
    containerStatuses: [{ name: "helm", ...crashed(`Error: ${error}`) }],
  };
  return { objects };
}

function ofController(container?: object, conditions = []) {
  const lease = {
    ...liveLease(),
    spec: { renewTime: "2026-01-01T00:00:00.000000Z", leaseDurationSeconds: 30 },
  };
  const objects = without(recording("fleet/v0.16.1/healthy.json"), "Lease", "Deployment");
  return { objects: [...objects, lease, ...machinery("fleet-controller", container, { conditions })] };
}

const ofAgent = (downstream: object[]) => ({
  objects: recording("reported-root-causes/agent-cannot-register.json"),
  flags: [downstreamFile(downstream)],
});
const logging = (error: string) =>
  machinery(
    "fleet-agent",
    crashed(`time="now" level=error msg=${JSON.stringify(`Failed to register agent: ${error}`)}`),
  );

function ofGitJob(log: string) {
  const objects = recording("reported-root-causes/git-job-unschedulable.json");
  const state = { terminated: { exitCode: 1, message: log } };
  find(objects, "Pod").status = { phase: "Failed", containerStatuses: [{ name: "fleet", state }] };
  return { objects };
}

const REPORTS = {
  "kube-hetzner#1634, a chart that refuses an old value": [
    ofHelmJob(
      "UPGRADE FAILED: execution error at (traefik/templates/_podtemplate.tpl:601:18): ERROR: redirectTo syntax has been removed in v34 of this Chart. See Release notes or EXAMPLES.md for new syntax.",
    ),
    /_podtemplate\.tpl:601.*Correct the values/,
  ],
  "rancher/rke2#5005, a chart for an older Kubernetes": [
    ofHelmJob(
      "INSTALLATION FAILED: chart requires kubeVersion: < 1.27.0-0 which is incompatible with Kubernetes v1.28.3+rke2r2",
    ),
    /kubeVersion excludes.*"version":"VERSION"/,
  ],
  "k3s-io/k3s#5187, a Job that cannot write its home": [
    ofHelmJob(
      "error initializing: Could not create /home/klipper-helm/.helm: mkdir /home/klipper-helm/.helm: permission denied",
    ),
    /permission denied/,
  ],
  "rancher/rancher#33131, a command that the image lacks": [
    ofController({
      state: {
        waiting: {
          reason: "RunContainerError",
          message:
            'failed to create containerd task: OCI runtime create failed: container_linux.go:380: starting container process caused: exec: "fleet-controller": executable file not found in $PATH: unknown',
        },
      },
    }),
    /image does not have its command.*Correct the container's command/,
  ],
  "rancher/rancher#38248, a user that is not a number": [
    ofController({
      state: {
        waiting: {
          reason: "CreateContainerConfigError",
          message:
            "container has runAsNonRoot and image has non-numeric user (fleet), cannot verify user is non-root",
        },
      },
    }),
    /runAsNonRoot.*runAsUser/,
  ],
  "rancher/rancher#32825, a policy that refuses the controller": [
    ofController(undefined, [
      {
        type: "ReplicaFailure",
        status: "True",
        message:
          'pods "fleet-controller-79554fcbf5-" is forbidden: PodSecurityPolicy: unable to admit pod: []',
      },
    ]),
    /refuses.*Change the Pod to fit/,
  ],
  "rancher/rancher#34810, an agent that cannot reach its own cluster": [
    ofAgent(
      logging(
        'Get "https://10.43.0.1:443/api/v1/namespaces/cattle-fleet-system/secrets/fleet-agent": dial tcp 10.43.0.1:443: connect: no route to host',
      ),
    ),
    /10\.43\.0\.1.*Pod network/,
  ],
  "rancher/fleet#72, an agent that was given no server": [
    ofAgent(
      logging(
        "looking up secret fleet-system/fleet-agent-bootstrap: invalid configuration: no configuration has been provided, try setting KUBERNETES_MASTER environment variable",
      ),
    ),
    /no address of a server.*apiServerURL/,
  ],
  "rancher/fleet#3096, an agent whose StatefulSet is on a dead Node": [
    ofAgent([
      ...machinery("fleet-agent", { ready: true, state: { running: {} } }, { kind: "StatefulSet" }),
      {
        apiVersion: "v1",
        kind: "Node",
        metadata: { name: "node-1" },
        status: { conditions: [{ type: "Ready", status: "Unknown" }] },
      },
    ]),
    /Bring the Node back.*node\/node-1/,
  ],
  "rancher/fleet#437, a Git job that stops on an error": [
    ofGitJob('time="2021-06-25T23:56:02Z" level=fatal msg="resource name may not be empty"'),
    /resource name may not be empty/,
  ],
};

test.each(Object.entries(REPORTS))("%s", async (_, [{ objects, flags = [] }, expected]) => {
  const { stdout } = await runHere(["-f", "-", "--stuck-after=0s", ...flags], { stdin: listOf(objects) });
  expect(stdout.replace(/\s+/g, " ")).toMatch(expected);
});
