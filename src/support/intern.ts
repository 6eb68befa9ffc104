/** Far more than any install has Bundles, whose values recur in turn as a list goes by. */
const MAX_ENTRIES = 4096;

/**
 * Makes equal values one value. 500 clusters mostly share a Bundle's options and values, so this saves
 * their memory, and lets work on them be cached by identity. It forgets when full, and so stays bounded.
 */
export function interner<T>(keyOf: (value: T) => string): (value: T) => T {
  const known = new Map<string, T>();
  return (value: T): T => {
    const key = keyOf(value);
    const earlier = known.get(key);
    if (earlier !== undefined) return earlier;
    if (known.size >= MAX_ENTRIES) known.clear();
    known.set(key, value);
    return value;
  };
}

/** A result can be large, and the same text mostly recurs within one Bundle. */
const MAX_RESULTS = 256;

/** Remembers a function's results by its text. It forgets when full, and so stays bounded. */
export function memoized<T extends object>(compute: (text: string) => T): (text: string) => T {
  const results = new Map<string, T>();
  return (text: string): T => {
    if (results.size >= MAX_RESULTS && !results.has(text)) results.clear();
    return results.getOrInsertComputed(text, compute);
  };
}
