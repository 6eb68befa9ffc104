import type { Name } from "#kube/objects.ts";

export type SecretData = Record<string, string>;

/** What a Secret may once have held. It is only a guess until a hash proves it. */
export type Candidate = { source: "watch" | "journal" | "file"; data: SecretData };

/** `uids` are those of the Secret and its owner, which tie a journal to this cluster. */
export type ValuesProvider = (secret: Name, uids: (string | undefined)[]) => Iterable<Candidate>;

/** The key under which a `file` candidate holds the values of `--values-from`, as JSON. */
export const VALUES_FILE_KEY = "values";

export function combineProviders(...providers: (ValuesProvider | undefined)[]): ValuesProvider {
  return function* (...question: Parameters<ValuesProvider>): Iterable<Candidate> {
    for (const provider of providers) yield* provider?.(...question) ?? [];
  };
}
