import type { Candidate, SecretData, ValuesProvider } from "#analysis/values-provider.ts";
import type { ClusterIdentity } from "#kube/identity.ts";
import { idOf, type Name, SECRET } from "#kube/objects.ts";
import { UserError } from "#support/errors.ts";
import type { Run } from "./format.ts";
import type { JournalStorage } from "./journal.ts";
import { isOfCluster, objectsIn } from "./provenance.ts";

/** `uids` is set where nothing but the objects' UIDs ties the entry to a cluster. */
type Journaled = Candidate & { secret: string; uids?: string[] };

/**
 * What earlier heals of this cluster found in each Secret, and wrote to it. The files are read at the first
 * question. They are one source of guesses among several, so a damaged one only goes to `onDamage`.
 */
export function journalProvider(
  storage: JournalStorage,
  cluster: ClusterIdentity,
  onDamage: (error: UserError) => void,
): ValuesProvider {
  let bySecret: Map<string, Journaled[]> | undefined;
  return (secret: Name, present: (string | undefined)[]): Candidate[] => {
    bySecret ??= Map.groupBy(
      readableRuns(storage, onDamage).flatMap((run) => journaledIn(run, cluster)),
      (one) => one.secret,
    );
    return (bySecret.get(idOf(secret)) ?? []).filter(
      ({ uids }) => !uids || uids.some((uid) => present.includes(uid)),
    );
  };
}

function readableRuns(storage: JournalStorage, onDamage: (error: UserError) => void): Run[] {
  try {
    return storage.runs(onDamage);
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    onDamage(error);
    return [];
  }
}

function journaledIn(run: Run, cluster: ClusterIdentity): Journaled[] {
  const isOurs = isOfCluster(run, cluster);
  return (isOurs === false ? [] : run.entries).flatMap((entry) => {
    const uids = isOurs ? undefined : objectsIn(entry).map(({ uid }) => uid);
    return entry.changes
      .filter((change) => change.resource.kind === SECRET.kind)
      .flatMap((change) =>
        [change.after?.data, change.before?.data].filter(Boolean).map(
          (data): Journaled => ({
            source: "journal",
            data: withoutAbsentKeys(data as SecretData),
            secret: idOf(change),
            uids,
          }),
        ),
      );
  });
}

function withoutAbsentKeys(data: SecretData): SecretData {
  return Object.fromEntries(Object.entries(data).filter(([, value]) => value !== null));
}
