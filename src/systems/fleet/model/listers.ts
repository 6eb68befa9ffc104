import type { KubeObject } from "#kube/objects.ts";
import type { ClusterGroup, NamespaceMapping } from "../api/shapes.ts";
import type { FleetVersion } from "../versions.ts";
import type { TemplateBudget } from "./budget.ts";

/** All that the model knows of a cluster, besides the objects that it is handed. */
export type Listers = {
  version: FleetVersion;
  /** Those that were read. */
  clusterGroups(workspace: string): ClusterGroup[];
  hasAllClusterGroups(workspace: string): boolean;
  /** Undefined where they were not read. */
  mappings(workspace: string): NamespaceMapping[] | undefined;
  namespace(name: string): KubeObject | undefined;
  templateBudget: TemplateBudget;
};
