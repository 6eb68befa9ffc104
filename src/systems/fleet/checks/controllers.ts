// A controller that has stopped is a fault before any change waits for it, because no commit can roll out.

import { CLUSTER_KEY, type Finding, withAge } from "#analysis/finding.ts";
import { describeRef, LEASE, type Name, refOf } from "#kube/objects.ts";
import { groupsOf } from "#support/collections.ts";
import { count } from "#support/words.ts";
import { describeWalk, evidenceOf, messagesIn } from "#workloads/words.ts";
import { LABEL } from "../api/labels.ts";
import { leaseInputs } from "../facts/inputs.ts";
import { controllerOf, type FleetEvidence } from "../facts/state.ts";
import type { BundleFacts } from "../facts/types.ts";
import { controllerSteps } from "./cures/controllers.ts";
import { STALL_CAUSES } from "./stalls/causes.ts";

/**
 * Gives one finding for each shard. `stalls` already name the Bundles that have work waiting, and each GitRepo or
 * HelmOp whose own controller has stopped. A Lease that is missing proves nothing, since older releases name it otherwise.
 */
export function checkControllers({ facts, now }: FleetEvidence, stalls: Finding[]): Finding[] {
  const cause = STALL_CAUSES["no-controller"];
  const named = new Set(stalls.flatMap((stall) => (stall.cause === cause ? describeRef(stall.object) : [])));
  const idle = facts.groups.filter(
    ({ ref, bundle }) =>
      bundle?.lease.state === "present" &&
      bundle.lease.name &&
      controllerOf(bundle, now) === "dead" &&
      !named.has(describeRef(ref)),
  );
  return groupsOf(idle, ({ bundle }) => bundle?.lease.name).map((groups) => {
    const bundle = groups[0].bundle as BundleFacts;
    const { name, renewedAt: since, controller } = bundle.lease;
    const shard = bundle.labels?.[LABEL.shard];
    const lead = `Fleet's controller${shard ? ` for shard ${shard}` : ""} is not running: its Lease`;
    const ending = `. ${controller ? describeWalk(controller) : ""}`.trim();
    return {
      code: "controller-down",
      cause,
      severity: "error",
      object: refOf(LEASE.kind, name as Name),
      ...(since
        ? withAge(`${lead} has not been renewed for `, now - Date.parse(since), ending)
        : { message: `${lead} was never renewed${ending}` }),
      impact: `No change can roll out for ${count(groups.length, "Bundle")}. What runs on the clusters keeps running.`,
      evidence: {
        since,
        shard: shard ?? "",
        bundles: groups.length,
        workloads: controller && [evidenceOf(controller)],
      },
      next: controllerSteps(facts, bundle).filter(({ kubectl }) => kubectl?.[0] !== "label"),
      holdsUp: groups.flatMap(({ ref, deployments }) => [ref, ...deployments.map((one) => one.ref)]),
      grace: { since, isCauseKnown: true },
      upstreamMessage: messagesIn(controller ? [controller] : []),
      key: CLUSTER_KEY,
      inputs: leaseInputs(bundle),
      fingerprint: `${since}`,
    };
  });
}
