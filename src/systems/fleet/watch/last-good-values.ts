import { CLUSTER_KEY } from "#analysis/finding.ts";
import type { Candidate, SecretData, ValuesProvider } from "#analysis/values-provider.ts";
import { idOf, type Name, type Secret } from "#kube/objects.ts";
import type { ValuesCache } from "#systems/system.ts";
import type { FleetFacts } from "../facts/types.ts";

/** What a watch has seen in Secrets, so that it can restore one that no other source could. */
export class LastGoodValues implements ValuesCache<FleetFacts> {
  /** The last proven data of each Secret, by key. It goes when the Secret's owner does. */
  private readonly provenByKey: Map<string, Map<string, SecretData | undefined>> = new Map();
  /** What a change has just overwritten, in case no reconcile got to see it. */
  private overwritten: Map<string, SecretData> = new Map();
  private overwrittenBefore: Map<string, SecretData> = new Map();

  noteOverwritten({ metadata, data }: Secret): void {
    if (data) this.overwritten.set(idOf(metadata), data);
  }

  noteFacts(key: string, { groups }: FleetFacts): void {
    if (key === CLUSTER_KEY) return;
    const earlier = this.provenByKey.get(key);
    const proven = new Map<string, SecretData | undefined>();
    for (const { ref, values } of groups.flatMap(({ bundle, deployments }) =>
      [bundle ?? [], deployments].flat(),
    )) {
      const data = values.source === "live" ? values.sensitive?.open().proven : undefined;
      proven.set(idOf(ref), data ?? earlier?.get(idOf(ref)));
      if (data) this.overwritten.delete(idOf(ref));
    }
    if (proven.size > 0) this.provenByKey.set(key, proven);
    else this.provenByKey.delete(key);
  }

  /** Overwritten data lasts through one such call, and goes at the second. */
  expire(): void {
    this.overwrittenBefore = this.overwritten;
    this.overwritten = new Map();
  }

  providerFor(key: string): ValuesProvider {
    return (secret: Name): Candidate[] =>
      [this.provenByKey.get(key), this.overwritten, this.overwrittenBefore]
        .map((seen) => seen?.get(idOf(secret)))
        .flatMap((data) => (data ? { source: "watch", data } : []));
  }
}
