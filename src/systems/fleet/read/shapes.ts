import { CONDITIONS, type Shape } from "#store/source.ts";

const TEXTS: Shape = { "*": "" };
export const SELECTOR: Shape = { matchLabels: TEXTS, matchExpressions: [{ key: "", values: [""] }] };
const MATCHER = { name: "", clusterSelector: SELECTOR, clusterGroupSelector: SELECTOR } as const;
const KEY_REF: Shape = { name: "", namespace: "", key: "" };
const OPTIONS = {
  helm: {
    values: {},
    templateValues: TEXTS,
    valuesFrom: [{ configMapKeyRef: KEY_REF, secretKeyRef: KEY_REF }],
  },
  namespaceLabels: TEXTS,
  downstreamResources: [{ kind: "", name: "" }],
} as const;

const DEPENDENCIES: Shape = [{ name: "", selector: SELECTOR, acceptedStates: [""] }];
const RESOURCES: Shape = [{ kind: "", namespace: "", name: "", summary: { message: [""] } }];
const RESOURCE_LISTS = { nonReadyStatus: RESOURCES, modifiedStatus: RESOURCES } as const;

export const ORIGIN_SPEC = {
  paused: null,
  disablePolling: null,
  clientSecretName: "",
  helmSecretName: "",
  helmSecretNameForPaths: "",
} as const;
export const ORIGIN_STATUS = { lastPollingTriggered: "", conditions: CONDITIONS } as const;

export const BUNDLE_STATUS: Shape = {
  observedGeneration: null,
  conditions: CONDITIONS,
  resourcesSha256Sum: "",
  unavailablePartitions: null,
  maxUnavailablePartitions: null,
  partitions: [{ summary: {} }],
  display: {},
  summary: { nonReadyResources: [{ name: "", bundleState: "", message: "", ...RESOURCE_LISTS }] },
};

export const BUNDLE_SHAPE: Shape = {
  spec: {
    ...OPTIONS,
    resources: [{ name: "", content: "", encoding: "" }],
    targets: [{ ...MATCHER, ...OPTIONS }],
    targetRestrictions: [MATCHER],
    rolloutStrategy: { partitions: [MATCHER] },
    dependsOn: DEPENDENCIES,
  },
  status: BUNDLE_STATUS,
};

export const BUNDLE_DEPLOYMENT_SHAPE: Shape = {
  spec: {
    deploymentID: "",
    stagedDeploymentID: "",
    valuesHash: "",
    options: OPTIONS,
    stagedOptions: OPTIONS,
    dependsOn: DEPENDENCIES,
  },
  status: {
    release: "",
    ...RESOURCE_LISTS,
    conditions: CONDITIONS,
    resources: [{ apiVersion: "", kind: "", namespace: "", name: "" }],
  },
};
