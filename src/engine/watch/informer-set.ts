// The informers of one system: across the cluster, or in a namespace and in those that its objects name.
import type { Controller } from "#controller/controller.ts";
import type { Informer } from "#controller/informer.ts";
import type { KubeObject } from "#kube/objects.ts";
import { type InformerContext, informerFor, type SourceOptions } from "#store/informers.ts";
import type { Gap, Source } from "#store/source.ts";
import type { Watcher } from "#systems/system.ts";
import type { Logger } from "./logger.ts";
import type { Metrics } from "./metrics.ts";

export type InformerSetOptions = InformerContext & {
  controller: Controller<string>;
  watcher: Watcher;
  log: Logger;
  metrics: Metrics;
  silenceMs?: number;
  onOverwritten(object: KubeObject): void;
};

export class InformerSet {
  /** By namespace. Undefined stands for all of them. */
  private readonly informers: Map<Source, Map<string | undefined, Informer<KubeObject>>> = new Map();
  private isUpdateDue = false;

  constructor(private readonly options: InformerSetOptions) {}

  /** The kinds of which something cannot be taken to be up to date. */
  get stale(): string[] {
    return this.all().flatMap(([{ what }, informer]) => (informer.isCurrent ? [] : what));
  }

  get lastContacts(): [resource: string, at: number][] {
    return this.all().map(([{ resource }, { lastContact }]) => [resource.plural, lastContact]);
  }

  watchEverywhere(sources: Source[]): void {
    for (const source of sources) this.add(source, undefined);
  }

  watchFrom(home: string, sources: Source[]): void {
    const { watcher, store } = this.options;
    this.isUpdateDue = false;
    for (const source of sources) {
      const wanted = new Set(watcher.namespacesOf?.(source, home, store));
      const present = this.informers.get(source) ?? new Map();
      for (const namespace of present.keys()) if (!wanted.has(namespace)) this.remove(source, namespace);
      for (const namespace of wanted.difference(present)) {
        if (namespace !== home) this.addElsewhere(source, namespace);
        else this.add(source, home).onChange(() => this.updateSoon(home, sources));
      }
    }
  }

  /** One list changes hundreds of objects at once. */
  private updateSoon(home: string, sources: Source[]): void {
    if (!this.isUpdateDue) queueMicrotask(() => this.watchFrom(home, sources));
    this.isUpdateDue = true;
  }

  /**
   * A new cluster's namespace has no RoleBinding yet. That must not stop the watcher, so it is a failed read
   * until its list works, which holds back only the repairs that it could bear on.
   */
  private addElsewhere(source: Source, namespace: string): void {
    const { store } = this.options;
    const gap: Gap = { what: source.what, cause: "failed", reason: "not listed yet", essential: true };
    const tried = Promise.withResolvers<void>();
    store.noteRead(source, { namespace }, gap);
    const onList = (): void => store.noteRead(source, { namespace });
    void this.add(source, namespace, { onList, onRestart: () => tried.resolve() }, tried.promise).synced.then(
      tried.resolve,
    );
  }

  private add(
    source: Source,
    namespace: string | undefined,
    hooks: SourceOptions = {},
    settled?: Promise<void>,
  ): Informer<KubeObject> {
    const { controller, watcher, store, log, metrics, silenceMs, onOverwritten } = this.options;
    let lastReason: string | undefined;
    const warnOnce = (message: string, reason: string | undefined): void => {
      if (reason !== undefined && reason !== lastReason)
        log.write("warning", message, { resource: source.what, namespace, reason });
      lastReason = reason;
    };
    const informer = informerFor(this.options, source, {
      ...hooks,
      namespace,
      silenceMs,
      onForbidden: (reason) => warnOnce("not checked", reason),
      onRestart: (reason, error) => {
        metrics.watchRestarts.inc({ resource: source.resource.plural, reason });
        warnOnce("watch failed; retrying", error);
        hooks.onRestart?.(reason);
      },
    });
    informer.onChange(({ previous }) => previous && onOverwritten(previous));
    controller.watch(informer, (object) => watcher.keysOf(source, object, store), settled);
    this.informers.getOrInsert(source, new Map()).set(namespace, informer);
    return informer;
  }

  private remove(source: Source, namespace: string): void {
    const { controller, store } = this.options;
    const informer = this.informers.get(source)?.get(namespace);
    this.informers.get(source)?.delete(namespace);
    store.unmarkListed(source, namespace);
    store.noteRead(source, { namespace });
    if (informer) controller.unwatch(informer);
  }

  private all(): [Source, Informer<KubeObject>][] {
    return [...this.informers].flatMap(([source, byNamespace]) =>
      Array.from(byNamespace.values(), (informer): [Source, Informer<KubeObject>] => [source, informer]),
    );
  }
}
