import type { ShortNames } from "#analysis/view.ts";
import type { Name } from "#kube/objects.ts";
import { LABEL } from "../api/labels.ts";
import type { FleetFacts } from "../facts/types.ts";

export function shortNames({ clusters, groups, gitRepos, helmOps }: FleetFacts): ShortNames {
  const workspace = onlyWorkspaceOf([...clusters, ...groups, ...gitRepos, ...helmOps].map(({ ref }) => ref));
  const named = clusters.flatMap(({ ref, labels, deploymentNamespace }): [string, string][] => {
    const name = labels?.[LABEL.displayName] ?? ref.name;
    return deploymentNamespace ? [[deploymentNamespace, workspace ? name : `${ref.namespace}/${name}`]] : [];
  });
  return { workspace, clusters: new Map(named) };
}

export function onlyWorkspaceOf(objects: Name[]): string | undefined {
  const [workspace, ...others] = new Set(objects.map(({ namespace }) => namespace));
  return others.length === 0 ? workspace : undefined;
}
