/** These are the formats that `configHash` has had, in the order of the table in docs/helm-controller.md. */
export type Era = "A" | "B" | "C0" | "C" | "D" | "E" | "F" | "G";

/** These are the releases of each era. The later eras came to two lines of releases. */
const RELEASES: Record<Era, [first: string, last: string][]> = {
  A: [["0.12.0", "0.13.3"]],
  B: [["0.14.0", "0.15.5"]],
  C0: [["0.15.6", "0.15.6"]],
  C: [["0.15.7", "0.16.6"]],
  D: [["0.16.7", "0.16.19"]],
  E: [
    ["0.16.20", "0.16.22"],
    ["0.17.0", "0.17.3"],
  ],
  F: [
    ["0.16.23", "0.16.24"],
    ["0.17.4", "0.17.5"],
  ],
  G: [
    ["0.16.25", "0.16.26"],
    ["0.17.6", "0.17.7"],
  ],
};

/** `era` has the labels, for scripts. `hashFormat` says which releases they stand for, and text shows only that. */
export function eraFields(eras: Era[]): { era: string; hashFormat: string } {
  const ranges = eras
    .flatMap((era) => RELEASES[era])
    .sort(([a], [b]) => Bun.semver.order(a, b))
    .map(([first, last]) => (first === last ? `v${first}` : `v${first} to v${last}`));
  return {
    era: eras.toSorted().join(" or ") || "unknown",
    hashFormat: ranges.length > 0 ? `as in helm-controller ${ranges.join(", or ")}` : "unknown",
  };
}

type Behaviour = {
  /** The values are in a ConfigMap, and not in a Secret. */
  usesConfigMap?: boolean;
  usesStringData?: boolean;
  /** The values are in base64 twice. */
  encodesTwice?: boolean;
  /** The keys are hashed in Go's map order, which is random. */
  hasRandomOrder?: boolean;
  /** The Job mounts keys by name. Otherwise it mounts the whole object, and Helm reads whatever is in it. */
  projectsKeys?: boolean;
  hashesPodTemplate?: boolean;
  hashesBackoffLimit?: boolean;
};

export const ERAS: Record<Era, Behaviour> = {
  A: { usesConfigMap: true, hasRandomOrder: true },
  B: { usesStringData: true, hasRandomOrder: true },
  C0: { encodesTwice: true },
  C: {},
  D: { projectsKeys: true },
  E: { projectsKeys: true },
  F: { projectsKeys: true, hashesPodTemplate: true },
  G: { projectsKeys: true, hashesPodTemplate: true, hashesBackoffLimit: true },
};
