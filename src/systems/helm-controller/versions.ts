/** These are the formats that `configHash` has had, in the order of the table in docs/helm-controller.md. */
export type Era = "A" | "B" | "C0" | "C" | "D" | "E" | "F" | "G";

export function describeEras(eras: Era[]): string {
  return eras.toSorted().join(" or ") || "unknown";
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
