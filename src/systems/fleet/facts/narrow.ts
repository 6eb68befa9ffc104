// What a snapshot with a scope keeps: the objects in scope, and those that their verdicts rest on.

import type { Diagnosis } from "#analysis/diagnosis.ts";
import { errorNamed } from "#analysis/errors/explain.ts";
import type { ObjectRef } from "#kube/objects.ts";
import { describeRef, idOf, refOf } from "#kube/objects.ts";
import { resolveDependencies } from "../model/dependencies.ts";
import { isHeldBackIn } from "./progress.ts";
import { bundlesByOrigin } from "./state.ts";
import type { BundleGroup, ClusterFacts, DeploymentFacts, FleetFacts, OriginFacts } from "./types.ts";

export function narrow(diagnosis: Diagnosis & { facts: FleetFacts }): FleetFacts {
  const { facts, isInScope } = diagnosis;
  const findings = [...diagnosis.findings, ...diagnosis.unconfirmed];
  const inputs = new Set(
    findings.flatMap((finding) =>
      finding.inputs.map((one) => describeRef(refOf(one.source.resource.kind, one))),
    ),
  );
  const isNeeded = ({ ref }: { ref: ObjectRef }): boolean => isInScope(ref) || inputs.has(describeRef(ref));
  const needed = withDependencies(
    facts,
    facts.groups.flatMap(({ deployments }) => deployments.filter(isNeeded)),
  );
  const ownClusters = new Set(facts.clusters.filter(({ ref }) => isInScope(ref)).map(({ ref }) => idOf(ref)));
  const repaired = new Set(findings.filter(({ repair }) => repair).map(({ key }) => key));

  const groups = facts.groups.flatMap((group) => {
    const own = group.deployments.filter((one) => needed.has(one));
    const isAwaited = group.bundle?.undeployed?.some((cluster) => ownClusters.has(cluster));
    // Any sibling may be what holds a deployment back, and a repair acts on them all.
    if (isInScope(group.ref) || isAwaited || repaired.has(group.key) || own.some(isHeldBackIn(group)))
      return group;
    return own.length > 0 || isNeeded(group) ? onlyWith(group, own) : [];
  });
  const deployments = groups.flatMap((group) => group.deployments);
  const reached = new Set([
    ...deployments.map(({ cluster }) => cluster),
    ...groups.flatMap(({ bundle }) => bundle?.undeployed ?? []),
  ]);
  const bundlesOf = bundlesByOrigin({ ...facts, groups });
  // Their status names the other Bundles and clusters.
  const asContext = <T extends OriginFacts | ClusterFacts>(one: T): T =>
    isNeeded(one)
      ? one
      : { ...one, unmet: undefined, summary: undefined, bundleNames: undefined, paths: undefined };
  const origins = <T extends OriginFacts>(all: T[]): T[] =>
    all.filter((one) => isNeeded(one) || bundlesOf(one).length > 0).map(asContext);
  const clusters = facts.clusters.filter((one) => isNeeded(one) || reached.has(idOf(one.ref))).map(asContext);
  const namespaces = new Set([
    ...[...needed].map(({ ref }) => ref.namespace ?? ""),
    ...clusters.flatMap(({ ref, deploymentNamespace = "" }) => (isInScope(ref) ? deploymentNamespace : [])),
  ]);
  return {
    ...facts,
    groups,
    clusters: clusters.map((one) => (isInScope(one.ref) ? one : { ...one, lacksBundles: true })),
    gitRepos: origins(facts.gitRepos),
    helmOps: origins(facts.helmOps),
    clusterGroups: facts.clusterGroups?.filter(isNeeded),
    straySecrets: facts.straySecrets.filter(isNeeded),
    wholeNamespaces: [...namespaces].filter((name) => facts.wholeNamespaces?.includes(name) ?? true),
  };
}

/** Adds what those that wait for a dependency wait for, at any depth. */
function withDependencies({ groups }: FleetFacts, deployments: DeploymentFacts[]): Set<DeploymentFacts> {
  const byNamespace = Map.groupBy(
    groups.flatMap((group) => group.deployments),
    ({ ref }) => ref.namespace,
  );
  const all = new Set(deployments);
  for (const one of all)
    if (errorNamed(one.error, "dependency") || one.running?.difference || one.isRedeployOwed)
      for (const { meant } of resolveDependencies(one, byNamespace.get(one.ref.namespace) ?? []))
        for (const other of meant) all.add(other);
  return all;
}

function onlyWith(group: BundleGroup, deployments: DeploymentFacts[]): BundleGroup {
  const named = {
    summary: undefined,
    unmet: undefined,
    limits: undefined,
    holdsPartitions: undefined,
    undeployed: undefined,
    newTargets: undefined,
    shadowed: undefined,
    emptyTargets: undefined,
  };
  return { ...group, bundle: group.bundle && { ...group.bundle, ...named }, deployments, isComplete: false };
}
