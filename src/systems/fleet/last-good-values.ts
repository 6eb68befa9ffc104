import type { Candidate, SecretData } from "#analysis/analyzer.ts";
import { idOf, type Name, type Secret } from "#kube/objects.ts";

/** What a watch has seen in Secrets, so that it can restore one that no other source could. */
export class LastGoodValues {
  /** The last proven data of each Secret, by key. It goes when the Secret's owner does. */
  private readonly provenByKey: Map<string, Map<string, SecretData | undefined>> = new Map();
  /** What a change has just overwritten, in case no reconcile got to see it. */
  private overwritten: Map<string, SecretData> = new Map();
  private overwrittenBefore: Map<string, SecretData> = new Map();

  noteOverwritten({ metadata, data }: Secret): void {
    if (data) this.overwritten.set(idOf(metadata), data);
  }

  remember(key: string, secrets: Iterable<[Name, SecretData | undefined]>): void {
    const earlier = this.provenByKey.get(key);
    const proven = new Map<string, SecretData | undefined>();
    for (const [name, data] of secrets) {
      const id = idOf(name);
      proven.set(id, data ?? earlier?.get(id));
      if (data) this.overwritten.delete(id);
    }
    if (proven.size > 0) this.provenByKey.set(key, proven);
    else this.provenByKey.delete(key);
  }

  /** Overwritten data lasts through one such call, and goes at the second. */
  age(): void {
    this.overwrittenBefore = this.overwritten;
    this.overwritten = new Map();
  }

  provider(key: string, secret: Name): Candidate[] {
    const id = idOf(secret);
    const seen = [
      this.provenByKey.get(key)?.get(id),
      this.overwritten.get(id),
      this.overwrittenBefore.get(id),
    ];
    return seen.flatMap((data) => (data ? { source: "watch", data } : []));
  }
}
