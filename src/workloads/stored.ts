// Where a store keeps the walks that were made for an object.

import { NetworkError } from "#kube/errors.ts";
import { type KubeObject, type ObjectRef, POD } from "#kube/objects.ts";
import { type Source, sourceOf } from "#store/source.ts";
import type { Store } from "#store/store.ts";
import type { Walk } from "./types.ts";

type Walks = KubeObject & { walks?: Walk[] };

const WALKS: Source<Walks> = sourceOf(POD, { what: "workloads", slim: (object) => object });

const nameOf = ({ kind, namespace, name }: ObjectRef): KubeObject["metadata"] => ({
  namespace,
  name: `${kind} ${name}`,
});

export function walksOf(store: Store, owner: ObjectRef): Walk[] | undefined {
  return store.get(WALKS, nameOf(owner))?.walks;
}

/** A walk only adds detail, so a server that stops answering leaves a gap that is not essential. */
export async function keepWalks(
  store: Store,
  owner: ObjectRef,
  walking: Promise<Walk | Walk[] | undefined>,
): Promise<void> {
  try {
    store.put(WALKS, { metadata: nameOf(owner), walks: [(await walking) ?? []].flat() } as Walks);
  } catch (error) {
    if (!(error instanceof NetworkError)) throw error;
    store.noteRead(WALKS, nameOf(owner), {
      what: WALKS.what,
      cause: "failed",
      reason: error.message,
      essential: false,
    });
  }
}
