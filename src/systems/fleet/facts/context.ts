import type { ValuesProvider } from "#analysis/values-provider.ts";
import type { Store } from "#store/store.ts";
import type { MemberCluster } from "../model/targeting.ts";
import type { DumpedSecrets } from "./dumped-secrets.ts";

/** What all Bundles of one scan share. */
export type DeriveContext = {
  store: Store;
  provider: ValuesProvider;
  isKnownRelease: boolean;
  /** By `namespace/name`. */
  members: Map<string, MemberCluster>;
  systemNamespace: string | undefined;
  secrets: DumpedSecrets;
};
