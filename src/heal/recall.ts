import type { Recall, Recollection, SecretData } from "../doctor/system.ts";
import { idOf, type Name, SECRET } from "../kube/objects.ts";
import { UserError } from "../support/errors.ts";
import type { JournalFolder } from "./journal-folder.ts";

export const NO_RECALL: Recall = (): Recollection[] => [];

export function combineRecalls(...recalls: Recall[]): Recall {
  return function* (secret: Name): Iterable<Recollection> {
    for (const recall of recalls) yield* recall(secret);
  };
}

/** What earlier heals found in each Secret, and wrote to it. The files are read at the first question. */
export function journalRecall(folder: JournalFolder, server: string): Recall {
  let bySecret: Map<string, Recollection[]> | undefined;
  return (secret: Name): Recollection[] => {
    bySecret ??= indexJournals(folder, server);
    return bySecret.get(idOf(secret)) ?? [];
  };
}

function indexJournals(folder: JournalFolder, server: string): Map<string, Recollection[]> {
  const bySecret = new Map<string, Recollection[]>();
  try {
    const changes = folder
      .runsOf(server, () => {})
      .flatMap((run) => run.entries.flatMap((entry) => entry.changes))
      .filter((change) => change.resource.kind === SECRET.kind);
    for (const [id, ofSecret] of Map.groupBy(changes, idOf)) {
      const states = ofSecret.flatMap(({ before, after }) => [after?.data, before?.data]).filter(Boolean);
      bySecret.set(
        id,
        states.map((data) => ({ source: "journal", data: withoutAbsentKeys(data as SecretData) })),
      );
    }
  } catch (error) {
    // Journals are one source of guesses among several: an unreadable one must not stop a diagnosis.
    if (!(error instanceof UserError)) throw error;
  }
  return bySecret;
}

function withoutAbsentKeys(data: SecretData): SecretData {
  return Object.fromEntries(Object.entries(data).filter(([, value]) => value !== null));
}
