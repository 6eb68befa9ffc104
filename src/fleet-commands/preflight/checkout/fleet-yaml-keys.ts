// The keys that a fleet.yaml can have: FleetYAML and BundleSpec in pkg/apis/fleet.cattle.io/v1alpha1 of Fleet v0.16.1.

/** Null stands for a value whose own keys are free. The keys of a list are those of its items. */
export type Keys = { [key: string]: Keys | null };

const free = (names: string): Keys => Object.fromEntries(names.split(" ").map((name) => [name, null]));

const SELECTOR: Keys = { matchLabels: null, matchExpressions: free("key operator values") };
const MATCHER: Keys = {
  ...free("name clusterName clusterGroup"),
  clusterSelector: SELECTOR,
  clusterGroupSelector: SELECTOR,
};
const KEY_REF: Keys = free("key name namespace");

const OPTIONS: Keys = {
  ...free(
    "defaultNamespace namespace serviceAccount forceSyncGeneration keepResources deleteNamespace createNamespace",
  ),
  ...free("deleteCRDResources namespaceLabels namespaceAnnotations"),
  allowedTargetNamespaceSelector: SELECTOR,
  correctDrift: free("enabled force keepFailHistory"),
  diff: {
    comparePatches: {
      ...free("apiVersion jsonPointers kind name namespace"),
      operations: free("op path value"),
    },
  },
  downstreamResources: free("kind name"),
  helm: {
    ...free(
      "chart repo version releaseName values valuesFiles templateValues atomic force takeOwnership maxHistory",
    ),
    ...free(
      "timeoutSeconds waitForJobs disableDNS disableDependencyUpdate disablePreProcess skipSchemaValidation",
    ),
    valuesFrom: { configMapKeyRef: KEY_REF, secretKeyRef: KEY_REF },
  },
  ignore: free("conditions"),
  kustomize: free("dir"),
  overwrites: free("kind name namespace"),
  yaml: free("overlays"),
};

const TARGET: Keys = { ...OPTIONS, ...MATCHER, doNotDeploy: null };

export const FLEET_YAML_KEYS: Keys = {
  ...OPTIONS,
  ...free(
    "name labels metadata paused imageScans targetCustomizationMode resources helmOpOptions contentsId valuesHash",
  ),
  dependsOn: { ...free("name acceptedStates"), selector: SELECTOR },
  rolloutStrategy: {
    ...free("maxUnavailable maxUnavailablePartitions maxNew autoPartitionSize autoPartitionThreshold"),
    partitions: { ...MATCHER, maxUnavailable: null },
  },
  targets: TARGET,
  targetCustomizations: TARGET,
  targetRestrictions: MATCHER,
  overrideTargets: MATCHER,
};
