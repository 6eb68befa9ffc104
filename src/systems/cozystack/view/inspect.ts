import type { Evidence } from "#analysis/analyzer.ts";
import type { HashRow, TreeNode } from "#analysis/view.ts";
import type { ObjectRef } from "#kube/objects.ts";
import { describeRef, idOf } from "#kube/objects.ts";
import { apiOf, type DefinitionFacts, type Facts, hasApi } from "../facts/derive.ts";
import { compareHash, isWithinQuietPeriod, variantOf } from "../facts/verdict.ts";
import { describeLayout } from "../versions.ts";

export function hashes(evidence: Evidence<Facts>): HashRow[] {
  const { facts } = evidence;
  if (!facts.layout || !hasApi(facts)) return [];
  const row: HashRow = { object: apiOf(facts), field: "config-hash", ...compareHash(evidence) };
  const isTooEarly = row.verdict === "mismatch" && facts.origin === "dump" && isWithinQuietPeriod(evidence);
  return [isTooEarly ? { ...row, verdict: "unknown", note: "the controller is in its quiet period" } : row];
}

export function inspect(evidence: Evidence<Facts>, selected: ObjectRef[]): TreeNode[] {
  const { facts, settings } = evidence;
  const details = {
    release: facts.release ?? "unknown",
    layout: facts.layout ?? "none: this release has no hash",
    hashFormat: facts.layout ? describeLayout(facts.layout) : "none: this release has no hash",
    variant: variantOf(facts, settings) ?? "unknown",
    controller: facts.controller,
  };
  const children = facts.definitions.map(definitionNode);
  const releases = new Map(facts.helmReleases?.map((release) => [describeRef(release.object), release]));
  return selected.map((object): TreeNode => {
    const release = releases.get(describeRef(object));
    const own = facts.packages?.find((one) => describeRef(one.object) === describeRef(object));
    if (own) return { object, details: { variant: own.variant } };
    return release
      ? {
          object,
          details: release.dependsOn.length > 0 ? { dependsOn: release.dependsOn.map(idOf) } : undefined,
        }
      : { object, details, hashes: hashes(evidence), lastWrite: facts.workload?.hashWrite, children };
  });
}

function definitionNode({ object, lastWrite, settings }: DefinitionFacts): TreeNode {
  const annotations = settings.map(({ key, isValid }) => (isValid ? key : `${key} (invalid)`));
  return { object, lastWrite, details: annotations.length > 0 ? { annotations } : undefined };
}
