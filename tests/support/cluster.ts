import { afterAll, beforeAll, describe } from "bun:test";
import { hasControlPlane } from "../../scripts/control-plane-assets.ts";
import { ControlPlane } from "./control-plane.ts";

/** A group of tests with a control plane of its own; skipped where the programs are not installed. */
export function describeOnCluster(
  title: string,
  tests: (cluster: ControlPlane) => void,
  serverFlags: string[] = [],
) {
  describe.skipIf(!hasControlPlane())(title, () => {
    const cluster = new ControlPlane(serverFlags);
    beforeAll(() => cluster.start(), 120_000);
    tests(cluster);
    afterAll(() => cluster.stop());
  });
}

export function describeOnTwoClusters(
  title: string,
  tests: (management: ControlPlane, downstream: ControlPlane) => void,
) {
  describeOnCluster(title, (management) => {
    const downstream = new ControlPlane();
    beforeAll(() => downstream.start(), 120_000);
    tests(management, downstream);
    afterAll(() => downstream.stop());
  });
}
