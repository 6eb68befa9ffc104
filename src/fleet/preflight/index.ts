// What Fleet would make of some Bundles, in a cluster or in a dump of one.

import type { Cluster } from "#engine/cluster.ts";
import type { Input } from "#input/input.ts";
import { typeOf } from "#kube/objects.ts";
import type { Gap } from "#store/source.ts";
import { UserError } from "#support/errors.ts";
import { LABEL } from "#systems/fleet/api/labels.ts";
import { BUNDLE, CLUSTER } from "#systems/fleet/api/resources.ts";
import type { Bundle } from "#systems/fleet/api/shapes.ts";
import { collectorOf, requireRead } from "../collector.ts";
import { type Commit, collectForCommit, WHOLE_BUNDLES } from "./collect.ts";
import { forecast } from "./forecast.ts";
import { DEFAULT_WORKSPACE } from "./job.ts";
import type { Forecast } from "./types.ts";

export function bundlesIn({ objects }: Input, namespace: string = DEFAULT_WORKSPACE): Bundle[] {
  const bundles = objects.filter((object) => typeOf(object) === typeOf(BUNDLE));
  if (bundles.length === 0)
    throw new UserError("the input holds no Bundle; give it the output of fleet apply -o -");
  return bundles.map((bundle) =>
    WHOLE_BUNDLES.slim({ ...bundle, metadata: { namespace, ...bundle.metadata } }),
  );
}

/** The output of `fleet apply` never holds Clusters. */
export function isDump({ objects, snapshots }: Input): boolean {
  return snapshots.length > 0 || objects.some((object) => typeOf(object) === typeOf(CLUSTER));
}

export async function preflight(
  live: Cluster | Input,
  commit: Commit,
  fleetNamespace?: string,
): Promise<Forecast & { gaps: Gap[] }> {
  const collector = await collectorOf(live, fleetNamespace);
  const { store } = collector;
  const { bundles, gaps } = await collectForCommit(collector, commit);
  // Without the live Bundles, every one would read as new.
  requireRead(store, WHOLE_BUNDLES);
  const reason = `the Bundles have no ${LABEL.repo} label; pass --repo NAME`;
  const deletions: Gap[] = bundles.some(({ metadata }) => metadata.labels?.[LABEL.repo])
    ? []
    : [{ what: "deletions", cause: "omitted", reason, essential: false }];
  return { ...forecast(store, bundles), gaps: [...store.gaps, ...gaps, ...deletions] };
}
