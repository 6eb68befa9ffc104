/** The names that an error gives, by the named groups of its pattern and of the place where it happened. */
export type Parts = Partial<Record<string, string>>;

/**
 * One error can match several records, as when a hook fails on a quota. The first rank then says what the error is,
 * and the others add detail. A `fallback` counts only where no other record matches.
 */
export const RANKS = ["cause", "stage", "symptom", "fallback"] as const;

/** All that we know of one error. Each system has its own cure for it. */
export type ErrorRecord = {
  /** It is tried on one error, without values and free text. A match that starts inside quotes does not count. */
  pattern: RegExp;
  /** A clause for the finding's message. `object` is the object that the error is about, such as "Job apps/migrate". */
  words?(parts: Parts, object: string): string;
  /** If this is false, waiting cannot cure the error, and its finding counts at once. */
  canPassByItself: boolean;
  rank: (typeof RANKS)[number];
  /** The API server reports it for one field. Only such records are tried on the words that follow a field. */
  isOfField?: boolean;
  /** The words do not say enough, so the finding also gives the error's own text, masked. */
  needsText?: boolean;
  /** The error as upstream's source words it. The tests run each cure on it. */
  sample: string;
};

/** Builds a pattern in which `NAME` and `NAMESPACE` stand for what Kubernetes allows there. */
export function withNames({ source, flags }: RegExp): RegExp {
  return new RegExp(
    source.replaceAll("NAMESPACE", "[a-z\\d-]{1,63}").replaceAll("NAME", "[a-z\\d][a-z\\d.-]{0,252}"),
    flags,
  );
}
