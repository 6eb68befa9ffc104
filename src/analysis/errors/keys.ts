// Keys are names, and are shown as `kubectl describe secret` shows them. But some maps are keyed by tokens.

export const MASK = "***";

/** Fleet gives a values template these maps, so a key under one was written as a template, and is no value. */
export const CONTEXT_KEY = /^\.Cluster(?:Labels|Annotations|Values)(?:\.\w{1,253}){1,20}$/;

/** A person writes a key in words, such as `s3BucketName`. A machine's token falls into short pieces, or into none. */
function looksLikeToken(key: string): boolean {
  const words = key.match(/[A-Z]?[a-z]+\d{0,3}|[A-Z]+\d{0,3}(?![a-z])|\d+/g) ?? [];
  const digitRuns = key.match(/\d+/g) ?? [];
  return (
    words.some((word) => word.length > 24) ||
    digitRuns.some((run) => run.length > 5) ||
    (key.length >= 8 && digitRuns.length > 1) ||
    (key.length >= 12 && key.length / words.length < 3)
  );
}

/** Masks each key of a path, such as `/tokens/9f8e7d6c` or `data[password]`, that looks like a token. */
export function withoutTokens(path: string): string {
  return path.replace(/[\w+=-]+/g, (key) => (looksLikeToken(key) ? MASK : key));
}
