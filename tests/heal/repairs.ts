// One fault for each kind of repair that can have a namespace of its own.
import { recorded } from "../helm-controller/dumps.ts";
import { API, dataFor, estate, secretOf, specFor, unrenderable, valuesOf } from "../support/fleet.ts";
import { base64 } from "../support/objects.ts";

const FROZEN = [
  {
    type: "Ready",
    status: "False",
    message: "targeting error: hash mismatch between secret and bundledeployment",
  },
];

/** `damage` may return more objects. `absent` are those that a repair creates. */
const fleet =
  (damage, make = estate) =>
  (workspace: string) => {
    const parts = make(workspace);
    const more = damage(parts) ?? [];
    return { objects: [...parts.objects(), ...more], absent: parts.deployments.map(secretOf) };
  };

const chart = (file: string) => (namespace: string) => ({
  objects: recorded(file, namespace),
  absent: [secretOf({ metadata: { namespace, name: "chart-values-web" } })],
});

/**
 * `writes` counts the requests of an undisturbed run, `left` is what remains with no controller to answer,
 * and `isFinal` marks what undo cannot take back.
 */
export const REPAIRS = {
  rehash: {
    writes: 2,
    make: fleet(({ bundle, deployments }) => {
      bundle.status.conditions = FROZEN;
      deployments[0].spec.valuesHash = "0";
    }),
  },
  restore: {
    writes: 3,
    make: fleet(({ bundle, secrets }) => {
      bundle.status.conditions = FROZEN;
      secrets[0].data.values = base64("{}");
    }),
  },
  "restore-both": {
    left: ["release-unverified web"],
    writes: 3,
    make: fleet(({ secrets, deployments }) => {
      secrets[0].data = dataFor(valuesOf(1));
      deployments[0].spec.valuesHash = specFor(valuesOf(1)).valuesHash;
    }),
  },
  recreate: {
    writes: 4,
    make: fleet(({ secrets, deployments }) => {
      secrets.pop();
      Object.assign(deployments[0].spec, { valuesHash: "0", waitingForValues: true });
    }),
  },
  regenerate: {
    writes: 2,
    left: ["regeneration-pending web"],
    make: fleet(({ secrets }) => void secrets.pop(), unrenderable),
  },
  "bundle-values": {
    writes: 2,
    make: fleet(({ bundleSecret }) => void Object.assign(bundleSecret.data, { stray: "" })),
  },
  reown: {
    writes: 1,
    make: fleet(
      ({ secrets }) => void Object.assign(secrets[0].metadata.ownerReferences[0], { uid: "earlier" }),
    ),
  },
  "delete-orphan": {
    writes: 1,
    flags: ["--allow=delete-orphan"],
    make: fleet(({ deployments }) => void deployments.pop()),
  },
  redeploy: { writes: 2, flags: ["bundle/web", "--allow=redeploy"], isFinal: true, make: fleet(() => {}) },
  "remove-finalizer": {
    writes: 1,
    flags: ["--allow=remove-finalizer", "--stuck-after=0s"],
    isFinal: true,
    make: fleet(({ bundle, deployments, secrets }) => {
      deployments.pop();
      secrets.pop();
      Object.assign(bundle.metadata, {
        deletionTimestamp: "now",
        finalizers: ["fleet.cattle.io/bundle-finalizer"],
      });
    }),
  },
  "force-sync": {
    writes: 1,
    flags: ["--allow=force-sync"],
    isFinal: true,
    left: ["bundle-values-mismatch web"],
    make: fleet(({ bundle }) => {
      bundle.spec.valuesHash = "0";
      return [
        {
          apiVersion: API,
          kind: "GitRepo",
          metadata: { name: "repo", namespace: bundle.metadata.namespace },
          spec: {},
        },
      ];
    }),
  },
  "chart-restore": { writes: 1, make: chart("v0.15.5/secret-corrupted") },
  "chart-recreate": { writes: 1, make: chart("v0.17.7/secret-missing") },
  "chart-stale-key": { writes: 1, make: chart("v0.15.5/stale-key") },
};
