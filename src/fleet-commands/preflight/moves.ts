// What becomes of a release's objects when another Bundle claims them, as after a path was moved or renamed.

import { idOf } from "#kube/objects.ts";
import { someOf } from "#support/words.ts";
import { LABEL } from "#systems/fleet/api/labels.ts";
import { describeResource } from "#systems/fleet/api/names.ts";
import { contentOf } from "./compare.ts";
import { type BundleInstall, byPlace, declaredBy, idOfObject } from "./overlaps.ts";
import { problemOf } from "./problems.ts";
import { releaseIdOf, releaseIn } from "./releases.ts";
import type { BundleForecast, Problem } from "./types.ts";

/** For a new Bundle that takes the place of one which the same commit deletes. */
export function moveProblems(install: BundleInstall, deleted: BundleInstall[]): Problem[] {
  const { bundle } = install;
  const own = byPlace(declaredBy(install), bundle.spec);
  return deleted.flatMap((old): Problem | [] => {
    const { name, labels } = old.bundle.metadata;
    const theirs = [
      ...old.deployments.flatMap(({ status }) => (status.resources ?? []).map(idOfObject)),
      ...byPlace(declaredBy(old), old.bundle.spec).keys(),
    ];
    const shared = theirs.flatMap((id) => own.get(id) ?? []);
    const isSameRepo = labels?.[LABEL.repo] === bundle.metadata.labels?.[LABEL.repo];
    if (!isSameRepo || (shared.length === 0 && contentOf(old.bundle) !== contentOf(bundle))) return [];
    const keep = `To keep the release as it is, put \`name: ${name}\` into the new Bundle's fleet.yaml.`;
    const releases = old.deployments.map(releaseIn).filter(({ cluster }) => install.clusters.has(cluster));
    const refusing = releases.filter(
      ({ keepsResources, release }) =>
        keepsResources &&
        shared.length > 0 &&
        !bundle.spec.helm?.takeOwnership &&
        release !== releaseIdOf(bundle.metadata.name, bundle.spec),
    );
    const evidence = { from: idOf(old.bundle.metadata), edit: { name } };
    if (refusing.length > 0) {
      const message = `The release of Bundle ${name} leaves ${someOf([...new Set(shared.map(describeResource))])} behind, and Helm will refuse to take that over. ${keep} Or set helm.takeOwnership, or the old helm.releaseName.`;
      const clusters = refusing.map(({ cluster }) => cluster);
      return { ...problemOf(bundle, { code: "not-owned", severity: "error", message, evidence }), clusters };
    }
    if (releases.every(({ keepsResources }) => keepsResources)) return [];
    const message = `It takes the place of Bundle ${name}, whose release is uninstalled, so the objects are deleted and made anew. ${keep}`;
    return problemOf(bundle, { code: "bundle-moved", severity: "warning", message, evidence });
  });
}

/** A first install fails on an object that another release has, while an upgrade takes it. Only a rendering is sure. */
export function overlapProblems(
  { bundle }: BundleInstall,
  { overlaps, rendered, clusters: { gained } }: BundleForecast,
): Problem[] {
  if (bundle.spec.helm?.takeOwnership || bundle.spec.targets?.some(({ helm }) => helm?.takeOwnership))
    return [];
  const created = new Set(
    rendered
      .flatMap(({ objects }) => objects ?? [])
      .flatMap((one) => (one.change === "create" && !one.isHook ? idOfObject(one) : [])),
  );
  const refused = overlaps
    .map((one) => ({ ...one, clusters: one.clusters.filter((id) => gained.includes(id)) }))
    .filter(
      (one) => one.reason === "other-bundle" && one.clusters.length > 0 && created.has(idOfObject(one)),
    );
  return [...Map.groupBy(refused, (one) => one.bundle)].map(([other, alike]) => ({
    ...problemOf(bundle, {
      code: "not-owned",
      severity: "error",
      message: `Bundle ${other} has ${someOf(alike.map(describeResource))} too. Helm refuses an object that another release owns, so take it out of one of the two.`,
      evidence: { other },
    }),
    clusters: [...new Set(alike.flatMap(({ clusters }) => clusters))],
  }));
}
