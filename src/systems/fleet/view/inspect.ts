// The chain of a target, as a tree: GitRepo or HelmOp, Bundle, values Secret, deployments, their Secrets.

import type { TreeNode } from "#analysis/view.ts";
import { differingPaths } from "#encoding/diff.ts";
import { fromBase64 } from "#encoding/digest.ts";
import type { JsonMap } from "#encoding/json.ts";
import { describeRef, idOf, type ObjectRef, refOf, SECRET, type Secret } from "#kube/objects.ts";
import { LABEL } from "../api/labels.ts";
import { BUNDLE_VALUES_KEY, parseRelease } from "../api/names.ts";
import { type FleetEvidence, faultOf, gitRepoOf, stateOf } from "../facts/state.ts";
import type {
  BundleFacts,
  BundleGroup,
  DeploymentFacts,
  ObjectFacts,
  Proof,
  RunningRelease,
  SecretFacts,
} from "../facts/types.ts";
import { SOURCE_NAMES } from "../facts/types.ts";
import { valuesOf } from "../facts/values/candidates.ts";
import { decodeValues, optionsDataOf } from "../model/values-hash.ts";
import { deploymentRows, valuesHashRows } from "./hashes.ts";

const PROOFS: Record<Proof, string> = {
  proven: "proven: the live values match the deploymentID",
  refuted: "refuted: the live values do not match the deploymentID",
  unproven: "unproven: nothing reproduces the deploymentID, which is no fault",
  unpromoted: "never promoted: there is no deploymentID yet",
  regenerating: "waiting for Fleet to render the values again",
  unread: "no live values to test",
};

const RELEASE_STATES: Record<RunningRelease["state"], string> = {
  verified: "verified: it runs the deploymentID's values",
  differs: "it runs other values",
  missing: "it is gone",
  unsettled: "not compared, since its newest revision is not deployed",
  unapplied: "not compared, since the deployment is not applied",
  unproven: "not compared, since no values are proven",
  unread: "not read",
};

type Details = Record<string, string | string[] | false | undefined>;

export function inspect({ facts }: FleetEvidence, selected: ObjectRef[], showValues: boolean): TreeNode[] {
  const chosen = new Set(selected.map(describeRef));
  const isChosen = ({ ref }: ObjectFacts): boolean => chosen.has(describeRef(ref));
  const clusters = facts.clusters.filter(isChosen).map((cluster): TreeNode => {
    const children = facts.groups.flatMap((group) =>
      group.deployments
        .filter((one) => one.cluster === idOf(cluster.ref))
        .map((one) => deploymentNode(group, one, showValues)),
    );
    return {
      ...nodeOf(cluster, { "agent seen": cluster.lastSeen ?? "never", paused: cluster.isPaused && "yes" }),
      children,
    };
  });
  const underClusters = new Set(clusters.map(({ object }) => idOf(object)));
  const parents = new Map<ObjectFacts, TreeNode>([
    ...facts.gitRepos
      .filter(isChosen)
      .map((repo) => [repo, nodeOf(repo, { commit: repo.commit, paused: repo.isPaused && "yes" })] as const),
    ...facts.helmOps.filter(isChosen).map((helmOp) => [helmOp, nodeOf(helmOp, {})] as const),
  ]);
  const loose: TreeNode[] = [];
  for (const group of facts.groups) {
    const { bundle } = group;
    const deployments = group.deployments.filter(
      (one) => isChosen(one) && (!underClusters.has(one.cluster ?? "") || (bundle && isChosen(bundle))),
    );
    if (deployments.length === 0 && !(bundle && isChosen(bundle))) continue;
    const owner =
      bundle &&
      (bundle.isHelmOp ? facts.helmOps.find(({ ref }) => idOf(ref) === group.key) : gitRepoOf(facts, bundle));
    (parents.get(owner as ObjectFacts)?.children ?? loose).push(bundleNode(group, deployments, showValues));
  }
  return [...parents.values(), ...loose, ...clusters];
}

function nodeOf({ ref, lastWrite, deletingSince, finalizers }: ObjectFacts, details: Details): TreeNode {
  const all: Details = { ...details, deleting: deletingSince && `since ${deletingSince}`, finalizers };
  const given = Object.entries(all).filter(([, text]) => text && text.length > 0);
  return { object: ref, lastWrite, details: Object.fromEntries(given) as TreeNode["details"], children: [] };
}

function bundleNode(group: BundleGroup, deployments: DeploymentFacts[], showValues: boolean): TreeNode {
  const { bundle } = group;
  const children = deployments.map((deployment) => deploymentNode(group, deployment, showValues));
  if (!bundle)
    return {
      object: group.ref,
      details: { state: group.state === "absent" ? "gone" : "not read" },
      children,
    };
  const { recordedHash, secret, sensitive } = bundle.values;
  const inline = showValues && !recordedHash ? sensitive?.open().bundle.spec.helm?.values : undefined;
  return {
    ...nodeOf(bundle, { commit: bundle.labels?.[LABEL.commit], state: bundleState(bundle) }),
    hashes: valuesHashRows(bundle),
    values: inline ? { values: JSON.stringify(inline) } : undefined,
    children: recordedHash
      ? [secretNode(bundle.ref, secret, showValues ? sensitive?.open().secret : undefined), ...children]
      : children,
  };
}

function bundleState({ error, isObserved, isPaused }: BundleFacts): string {
  if (error) return `stopped on an error (${[error.cause, error.subject].filter(Boolean).join(", ")})`;
  if (!isObserved) return "changed, and not yet processed by Fleet";
  return isPaused ? "paused" : "processed by Fleet";
}

function deploymentNode(group: BundleGroup, deployment: DeploymentFacts, showValues: boolean): TreeNode {
  const { recordedHash, secret, proof, source, sensitive } = deployment.values;
  const flags = [
    stateOf(deployment),
    deployment.isPaused && "paused",
    deployment.isOffSchedule && "off schedule",
    deployment.isWaitingForValues && "waiting for values",
    deployment.isTarget === false && "no longer a target",
  ];
  const details = {
    cluster: deployment.cluster,
    state: flags.filter(Boolean).join(", "),
    proof: PROOFS[proof],
    "right values": faultOf(deployment) && (source ? `found in ${SOURCE_NAMES[source]}` : "not found"),
    ...differences(group, deployment),
  };
  const hasSecret = recordedHash || secret.state === "present";
  return {
    ...nodeOf(deployment, details),
    hashes: deploymentRows(deployment),
    children: [
      ...(hasSecret
        ? [secretNode(deployment.ref, secret, showValues ? sensitive?.open().secret : undefined)]
        : []),
      ...releaseNodes(deployment, showValues),
    ],
  };
}

function releaseNodes({ release, running }: DeploymentFacts, showValues: boolean): TreeNode[] {
  const name = parseRelease(release);
  if (!name || !running) return [];
  const { state, failure, route, newest, deployedRevision, difference, sensitive } = running;
  const config = showValues ? sensitive?.open() : undefined;
  const node = nodeOf(
    { ref: refOf("Release", name) },
    {
      "read over": route?.description,
      deployed: deployedRevision !== undefined && `revision ${deployedRevision}`,
      newest:
        newest && newest.revision !== deployedRevision && `revision ${newest.revision}, ${newest.status}`,
      proof: [RELEASE_STATES[state], failure ?? difference?.cause].filter(Boolean).join(": "),
      "release ≠ live": difference?.paths,
    },
  );
  return [
    { ...node, values: config === undefined ? undefined : { values: fromBase64(config).toString() || "{}" } },
  ];
}

/** Needs the values, so a snapshot without them has none. */
function differences({ bundle }: BundleGroup, { values }: DeploymentFacts): Details {
  const { secret } = values.sensitive?.open() ?? {};
  if (!secret) return {};
  const data = optionsDataOf(secret.data);
  const [live, staged] = [data.values, data.stagedValues].map(decodeValues);
  const ofBundle = bundle?.values.sensitive?.open();
  const isKnown = ofBundle && (ofBundle.secret || !bundle?.values.recordedHash);
  const base = isKnown ? valuesOf(ofBundle.bundle.spec, ofBundle.secret, BUNDLE_VALUES_KEY) : undefined;
  const between = (a: JsonMap | undefined, b: JsonMap | undefined): string[] | undefined =>
    a && b && differingPaths(a, b);
  return {
    unreadable: [...(live ? [] : ["values is not JSON"]), ...(staged ? [] : ["stagedValues is not JSON"])],
    "live ≠ staged": between(live, staged),
    "live ≠ Bundle": between(live, base),
    "staged ≠ Bundle": data.values !== data.stagedValues && between(staged, base),
  };
}

function secretNode(
  owner: ObjectRef,
  { state, lastWrite }: SecretFacts,
  shown: Secret | undefined,
): TreeNode {
  const values =
    shown && Object.entries(shown.data ?? {}).map(([key, value]) => [key, fromBase64(value).toString()]);
  return {
    object: refOf(SECRET.kind, owner),
    details: state === "present" ? undefined : { state: state === "absent" ? "gone" : "not read" },
    lastWrite,
    values: values && Object.fromEntries(values),
  };
}
