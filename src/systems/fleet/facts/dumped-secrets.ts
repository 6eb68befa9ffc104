import type { Name } from "#kube/objects.ts";
import type { Store } from "#store/store.ts";
import { OPTIONS_SECRET_TYPE, VALUES_SECRET_TYPE } from "../api/names.ts";
import { ANY_SECRETS } from "../sources/management.ts";

/**
 * People dump the Secrets of one type, or of one namespace. So a Secret that a dump lacks counts as missing
 * only where the dump holds others like it. On a cluster, absence always counts.
 */
export class DumpedSecrets {
  private readonly isDump: boolean;
  private readonly types: Set<string | undefined> = new Set();
  private readonly typesIn: Map<string | undefined, Set<string | undefined>> = new Map();

  constructor(store: Store) {
    this.isDump = store.origin === "dump";
    for (const { type, metadata } of this.isDump ? store.list(ANY_SECRETS) : []) {
      this.types.add(type);
      this.typesIn.getOrInsertComputed(metadata.namespace, () => new Set()).add(type);
    }
  }

  /** `fleet dump` leaves these out, whatever else it holds. */
  wouldHoldOptions(name: Name): boolean {
    return this.holdsType(OPTIONS_SECRET_TYPE, name);
  }

  wouldHoldValues(name: Name): boolean {
    return this.holdsType(VALUES_SECRET_TYPE, name) || this.wouldHoldAny(name);
  }

  wouldHoldAny({ namespace }: Name): boolean {
    const here = [...(this.typesIn.get(namespace) ?? [])];
    const isFleets = (type?: string): boolean => type === OPTIONS_SECRET_TYPE || type === VALUES_SECRET_TYPE;
    return !this.isDump || (this.types.size > 1 && !here.every(isFleets));
  }

  private holdsType(type: string, { namespace }: Name): boolean {
    return !this.isDump || (this.types.has(type) && (this.typesIn.has(namespace) || this.typesIn.size > 1));
  }
}
