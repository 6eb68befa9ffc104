import type { ClusterSets } from "#analysis/view.ts";
import type { Name } from "#kube/objects.ts";
import { idOf } from "#kube/objects.ts";
import { LABEL } from "../api/labels.ts";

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

/** Naming more exceptions than this is no shorter than a list. */
const MOST_EXCEPTIONS = 3;

export function clusterSetsAmong(all: (Labelled & { ref: Name })[]): ClusterSets {
  const nameOf = ({ ref, labels }: (typeof all)[number]): string => labels?.[LABEL.displayName] ?? ref.name;
  return (names: string[]): string | undefined => {
    const wanted = new Set(names);
    const some = new Set(all.filter((one) => wanted.has(idOf(one.ref)) || wanted.has(nameOf(one))));
    if (some.size !== wanted.size) return undefined;
    const workspaces = new Set(Array.from(some, ({ ref }) => ref.namespace));
    let selected = all.filter(({ ref }) => workspaces.has(ref.namespace));
    const selector: string[] = [];
    for (const label of sharedLabels([...some], selected)) {
      const [key = "", value] = label.split("=");
      const narrowed = selected.filter(({ labels }) => labels?.[key] === value);
      if (narrowed.length < selected.length) selector.push(label);
      selected = narrowed;
    }
    const others = selected.filter((one) => !some.has(one)).map(nameOf);
    if (others.length > MOST_EXCEPTIONS) return undefined;
    const which = selector.length > 0 ? `all with ${selector.join(",")}` : "all in scope";
    return others.length > 0 ? `${which} but ${others.join(", ")}` : which;
  };
}
