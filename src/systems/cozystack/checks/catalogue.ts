import type { CatalogueEntry } from "#analysis/finding.ts";
import { RELEASE_CAUSES } from "./helm-releases.ts";

export const CATALOGUE: CatalogueEntry[] = [
  {
    code: "config-hash-stale",
    severity: "error",
    object: "the cozystack-api workload",
    summary: "The config-hash annotation is missing, or is not the definitions' hash.",
    details:
      "cozystack-api reads its definitions once, and is rolled when the controller writes a new hash on its pod template. The controller does not watch the workload, so a hash that was lost, or a change that it missed, stays that way until a definition changes again.",
    repair:
      "nudge annotates a definition, and the controller writes the hash. If none answers and the variant is known, from the image tag or --cozystack-hash, rehash writes it. Both roll the Pods, so neither runs while a release annotation is invalid.",
    untested: "The repair is tested on an API server, with a stand-in for the controller.",
  },
  {
    code: "config-change-undelivered",
    severity: "info",
    object: "the cozystack-api workload",
    summary: "A release annotation that the hash does not cover seems newer than the Pods.",
    details:
      "cozystack-api reads the release.cozystack.io/* annotations at start, but up to v1.6.2 changing one rolls nothing. The time comes from managedFields, which keep one time for all that a writer owns, so this is a hint and not proof.",
    repair: "restart, with --allow restart, rolls the Pods, unless a release annotation is invalid.",
    untested: "The repair is tested on an API server, with a stand-in for the controller.",
  },
  {
    code: "package-not-ready",
    severity: "error",
    object: "Package",
    summary:
      "A Package has not been Ready for --stuck-after, so its HelmReleases are neither made nor updated.",
    details:
      "Its PackageSource or its variant does not exist, or it needs a Package that is missing or not Ready. It is reported once, on the Package at the root, with those that wait on it.",
    repair:
      "Add the PackageSource or the Package that the finding names, or set spec.variant to one that the source has.",
    untested: "Cozystack's operator has not been run. The reasons are taken from its source.",
  },
  {
    code: "helmrelease-not-ready",
    severity: "error",
    object: "HelmRelease",
    summary:
      "A HelmRelease of a Package or an app has not been Ready for --stuck-after, or Flux has given up on it.",
    details:
      "It is reported once, at the root of its dependsOn, with what waits on it. A Package is Ready once its HelmReleases are written, even if they fail.",
    repair: "It depends on the cause.",
    causes: RELEASE_CAUSES,
  },
];
