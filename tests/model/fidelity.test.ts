// The model is only worth something if it does what the real controller was recorded doing.
import { expect, test } from "bun:test";
import { secretOf } from "../support/fleet.ts";
import { base64, recording } from "../support/objects.ts";
import { halvesOf } from "./fleet.ts";
import { World } from "./world.ts";

/** What the faults show in: both halves, the hash, how the IDs relate, and the Bundle's error. */
function outline(objects) {
  const [bundle] = objects.filter(({ kind }) => kind === "Bundle");
  const [{ metadata, spec, status }] = objects
    .filter(({ kind }) => kind === "BundleDeployment")
    .sort((a, b) => a.metadata.namespace.localeCompare(b.metadata.namespace));
  const secret = objects.find(
    ({ kind, metadata: { namespace } }) => kind === "Secret" && namespace === metadata.namespace,
  );
  return {
    halves: secret && halvesOf(secret),
    valuesHash: spec.valuesHash,
    waitingForValues: spec.waitingForValues,
    optionsHashes: [spec.deploymentID, spec.stagedDeploymentID, status.appliedDeploymentID].map(
      (id) => id.split(":")[1],
    ),
    error: /hash mismatch|failed to get options secret/.exec(JSON.stringify(bundle.status.conditions))?.[0],
    isObserved: bundle.status.observedGeneration === bundle.metadata.generation,
  };
}

const first = (world: World) => world.deployments[0];
const corrupt = (world: World) =>
  world.store.patch(secretOf(first(world)), { data: { values: base64("replicas: 999") } }, "user");
const clearHash = (world: World) => world.store.patch(first(world), { spec: { valuesHash: null } }, "user");
const deleteSecret = (world: World) => world.store.delete(secretOf(first(world)));
const commit = (world: World) => world.commit();

function restoreOldSecretAfterCommit(world: World) {
  const old = world.store.get(secretOf(first(world)));
  deleteSecret(world);
  world.commit();
  world.settle();
  world.store.create(old, "user");
}

function tearWrite(world: World) {
  const untouched = () =>
    Bun.deepEquals(before, [first(world).spec, world.store.get(secretOf(first(world))).data]);
  const before = [first(world).spec, world.store.get(secretOf(first(world))).data];
  world.commit();
  while (untouched()) world.stepController();
  world.crashController();
}

test.each([
  ["v0.13.15/secret-corrupted", [corrupt]],
  ["v0.13.15/corrupted-then-new-commit", [corrupt, commit]],
  ["v0.13.15/live-values-lost", [clearHash]],
  ["v0.13.15/secret-missing", [deleteSecret]],
  ["v0.13.15/secret-missing-then-new-commit", [deleteSecret, commit]],
  ["v0.13.15/torn-write", [tearWrite]],
  ["v0.16.1/secret-corrupted-after-reconcile", [corrupt]],
  ["v0.16.1/live-values-lost", [clearHash]],
  ["v0.16.1/secret-missing", [deleteSecret]],
  ["v0.16.1/secret-missing-then-new-commit", [deleteSecret, commit]],
  ["v0.16.1/old-secret-restored", [restoreOldSecretAfterCommit]],
])("the model arrives at the recording %s", (name, steps) => {
  const world = new World(
    { release: name.split("/")[0], clusters: 1, values: '{"password":"made-up-hunter2","replicas":COMMIT}' },
    Math.random,
  );
  for (const step of steps) {
    step(world);
    world.fleet.isQueued = true;
    world.settle();
  }
  expect(outline([...world.store.objects.values()])).toEqual(outline(recording(`fleet/${name}.json`)));
});
