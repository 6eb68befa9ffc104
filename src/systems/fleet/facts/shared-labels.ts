type Labelled = { labels?: Record<string, string> };

/** The labels that all of `some` have and not all of `all`, as `key=value`, the most telling first. */
export function sharedLabels(some: Labelled[], all: Labelled[]): string[] {
  return Object.entries(some[0]?.labels ?? {})
    .filter(([key, value]) => some.every(({ labels }) => labels?.[key] === value))
    .map(([key, value]) => ({
      label: `${key}=${value}`,
      holders: all.filter(({ labels }) => labels?.[key] === value).length,
    }))
    .filter(({ holders }) => holders < all.length)
    .sort((a, b) => a.holders - b.holders)
    .map(({ label }) => label);
}
