import { idOf, type KubeObject, type Name } from "#kube/objects.ts";
import { type LabelSelector, matchesSelector } from "#kube/selector.ts";

/** Reads from an informer's cache, which may lag behind the server. */
export class Lister<T extends KubeObject> {
  constructor(private readonly objects: ReadonlyMap<string, T>) {}

  get size(): number {
    return this.objects.size;
  }

  get(name: Name): T | undefined {
    return this.objects.get(idOf(name));
  }

  list({ namespace, selector }: { namespace?: string; selector?: LabelSelector } = {}): T[] {
    return [...this.objects.values()].filter(
      ({ metadata }) =>
        (!namespace || metadata.namespace === namespace) &&
        (!selector || matchesSelector(selector, metadata.labels)),
    );
  }
}
