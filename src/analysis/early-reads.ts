// Small kinds arrive long before the big lists end, so their two confirming reads need not come after those.

import { CONCURRENCY } from "#kube/client.ts";
import { idOf, type KubeObject } from "#kube/objects.ts";
import type { Reader } from "#store/reader.ts";
import { type Address, METADATA_ONLY, type Source, sourceOf } from "#store/source.ts";
import type { Store } from "#store/store.ts";
import type { Clock } from "#support/clock.ts";
import { UserError } from "#support/errors.ts";

/** The objects of one kind that look at fault by themselves. */
export type EarlySuspects = { source: Source; isSuspect(object: KubeObject, now: number): boolean };

export class EarlyReads {
  private readonly stopped: AbortController = new AbortController();
  /** The version of each suspect that both fresh reads found unchanged. */
  private versions: Map<string, string | undefined> = new Map();
  private source?: Source;

  constructor(
    private readonly reader: Reader,
    private readonly clock: Clock,
    private readonly apartMs: number,
  ) {}

  /** A few are as quickly read by name, with all else that is to be confirmed. */
  async confirm(source: Source, suspects: KubeObject[]): Promise<void> {
    if (suspects.length <= CONCURRENCY) return;
    const versionsOf = (objects: KubeObject[]): Map<string, string | undefined> =>
      new Map(objects.map(({ metadata }) => [idOf(metadata), metadata.resourceVersion]));
    const read = async (): Promise<Map<string, string | undefined>> =>
      versionsOf(
        await this.reader.list(sourceOf(source.resource, METADATA_ONLY), { metadataOnly: true }, true),
      );
    try {
      const first = await read();
      await this.clock.sleep(this.apartMs, this.stopped.signal);
      if (this.stopped.signal.aborted) return;
      const second = await read();
      this.source = source;
      this.versions = new Map(
        [...versionsOf(suspects)].filter(
          ([id, version]) => version && first.get(id) === version && second.get(id) === version,
        ),
      );
    } catch (error) {
      // They are then confirmed as usual, which reports the failure.
      if (!(error instanceof UserError)) throw error;
    }
  }

  stop(): void {
    this.stopped.abort();
  }

  hasConfirmed(store: Store, address: Address): boolean {
    const version = address.source === this.source && this.versions.get(idOf(address));
    return Boolean(version) && store.get(address.source, address)?.metadata.resourceVersion === version;
  }
}
