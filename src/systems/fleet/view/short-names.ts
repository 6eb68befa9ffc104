import type { ShortNames } from "#analysis/view.ts";
import { LABEL } from "../api/labels.ts";
import type { FleetFacts } from "../facts/types.ts";

export function shortNames({ clusters, groups, gitRepos, helmOps }: FleetFacts): ShortNames {
  const workspaces = new Set(
    [...clusters, ...groups, ...gitRepos, ...helmOps].map(({ ref }) => ref.namespace),
  );
  const [workspace] = workspaces.size === 1 ? workspaces : [];
  const named = clusters.flatMap(({ ref, labels, deploymentNamespace }): [string, string][] => {
    const name = labels?.[LABEL.displayName] ?? ref.name;
    return deploymentNamespace ? [[deploymentNamespace, workspace ? name : `${ref.namespace}/${name}`]] : [];
  });
  return { workspace, clusters: new Map(named) };
}
