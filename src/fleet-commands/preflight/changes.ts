// What an update changes on a cluster: the paths of values and options, and the names of files.

import { type Difference, differences } from "#encoding/diff.ts";
import type { JsonMap } from "#encoding/json.ts";
import type { Store } from "#store/store.ts";
import { groupsOf } from "#support/collections.ts";
import { splitId } from "#systems/fleet/api/names.ts";
import type { Bundle, BundleResource, Options } from "#systems/fleet/api/shapes.ts";
import { encodingsOf } from "#systems/fleet/model/options-hash.ts";
import { decodeValues, encodeValues } from "#systems/fleet/model/values-hash.ts";
import { OPTIONS_SECRETS } from "#systems/fleet/sources/management.ts";
import { hasHash } from "../live-bundle.ts";
import type { Chart } from "./charts.ts";
import { chartOf } from "./charts.ts";
import { contentOf, withoutEmpty, withoutValues } from "./compare.ts";
import type { PlanContext } from "./context.ts";
import type { Step } from "./steps.ts";
import type { Change, FileChange, Transition } from "./types.ts";

/** Clusters that change alike are folded into one entry. */
export function changesOf(
  { store, showsValues }: PlanContext,
  updates: Step[],
  incoming: Bundle,
  live: Bundle,
): Change[] {
  const liveContent = contentOf(live);
  const filesByContent = new Map<string, FileChange[] | null>([
    [liveContent, live.spec.contentsId ? null : differingFiles(live, incoming)],
    [contentOf(incoming), []],
  ]);
  const changes = updates.map((step) => {
    const { before, after, member } = step;
    const { options, values } = currentOf(store, step, live);
    const { content } = splitId(before.deployment?.spec.deploymentID ?? "");
    const valueChanges =
      values && after?.state === "rendered" ? differences(values, after.values) : undefined;
    const earlier = content === liveContent ? chartOf(live, options) : undefined;
    const optionChanges =
      options && after && differences(comparable(options), comparable(after.variant.options));
    const change = {
      values: valueChanges?.map(({ path }) => path) ?? null,
      valueChanges: showsValues ? valueChanges : undefined,
      chart: transitionOf(earlier, chartOf(incoming, after?.variant.options)),
      options: optionChanges?.map(({ path }) => path) ?? null,
      optionChanges: optionChanges?.filter(holdsNoValues) ?? [],
      files: filesByContent.get(content) ?? null,
    };
    return { cluster: member.id, change };
  });
  return groupsOf(changes, ({ change }) => change).map((alike) => ({
    clusters: alike.map(({ cluster }) => cluster),
    ...alike[0].change,
  }));
}

/** A chart's address can hold a login. A whole block, such as `helm`, may hold anything. */
function holdsNoValues({ path, from, to }: Difference): boolean {
  const isPlain = (side: unknown): boolean => typeof side !== "object" || side === null;
  return (
    isPlain(from) &&
    isPlain(to) &&
    !/^(?:diff|namespaceAnnotations|helm\.(?:templateValues|repo|chart))\b/.test(path)
  );
}

function transitionOf(from: Chart | undefined, to: Chart | undefined): Transition | undefined {
  return from && to && (from.name !== to.name || from.version !== to.version)
    ? { name: to.name, from: from.version, to: to.version }
    : undefined;
}

/** Only values that give the deployment's ID count as the ones that it has. */
export function currentOf(
  store: Store,
  { before: { deployment, staged } }: Step,
  live: Bundle,
): { options?: Options; values?: JsonMap } {
  const { deploymentID: id, options = {} } = deployment?.spec ?? {};
  if (!deployment || !id) return {};
  if (staged?.state === "rendered" && hasHash(staged, id))
    return { options: staged.variant.options, values: staged.values };
  const stored =
    store.get(OPTIONS_SECRETS, deployment.metadata)?.data?.values ?? encodeValues(options.helm?.values);
  const isProven = encodingsOf(options, live.spec).proves(stored, splitId(id).optionsHash);
  // Fleet adds every target's namespace labels and annotations to the options that it stores.
  const { namespaceLabels, namespaceAnnotations } = live.spec;
  return {
    options: { ...options, namespaceLabels, namespaceAnnotations },
    values: isProven ? decodeValues(stored) : undefined,
  };
}

function comparable(options: Options): JsonMap {
  return { helm: {}, ...(withoutEmpty(withoutValues(options)) as JsonMap) };
}

function differingFiles(live: Bundle, incoming: Bundle): FileChange[] {
  const filesOf = ({ spec }: Bundle): Map<string, string> => {
    // A downloaded chart's folder is a hash of its version. Its targets may have several.
    const byName = Map.groupBy(spec.resources ?? [], ({ name = "" }) =>
      name.replace(/^\.chart\/[\da-f]{64}\//, ""),
    );
    const textsOf = (files: BundleResource[]): string =>
      [...new Set(files.map(({ encoding, content }) => `${encoding} ${content}`))].sort().join();
    return new Map([...byName].map(([name, files]) => [name, textsOf(files)]));
  };
  const [before, after] = [filesOf(live), filesOf(incoming)];
  const changeOf = (name: string): FileChange["change"] => {
    if (!before.has(name)) return "added";
    return after.has(name) ? "changed" : "removed";
  };
  return [...new Set([...before.keys(), ...after.keys()])]
    .filter((name) => before.get(name) !== after.get(name))
    .sort()
    .map((name) => ({ name, change: changeOf(name) }));
}
