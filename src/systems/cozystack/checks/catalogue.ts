import type { CatalogueEntry } from "#analysis/finding.ts";
import { RELEASE_CAUSES } from "./helm-releases.ts";

export const CATALOGUE: CatalogueEntry[] = [
  {
    code: "config-hash-stale",
    severity: "error",
    object: "cozystack-api workload",
    summary:
      "cozystack-api may serve old definitions: its config-hash annotation is missing, or does not fit the present definitions.",
    details:
      "cozystack-api reads its definitions only when it starts. When they change, Cozystack's controller writes a new hash on the Pod template, which replaces the Pods. The controller does not watch the workload. If the hash is lost, or the controller misses a change, the hash therefore stays wrong until a definition changes again.",
    repair:
      "Run `heal`. The repair `nudge` annotates a definition, so that the controller writes the hash. If no controller answers, the repair `rehash` writes the hash itself. For that it must know what this release hashes, from the image tag or from --cozystack-hash. Both repairs replace the Pods. Neither runs while a release annotation is invalid, because the new Pods would not start.",
    untested: "The repair is tested on an API server, with a stand-in for the controller.",
  },
  {
    code: "config-change-undelivered",
    severity: "info",
    object: "cozystack-api workload",
    summary:
      "A release annotation seems to have changed after the Pods of cozystack-api started, so they may still use the old value.",
    details:
      "cozystack-api reads the release.cozystack.io/* annotations only when it starts. Up to v1.6.2 the hash does not cover them, so a change replaces no Pod. The time of the change comes from managedFields, which keep only one time for all fields of one writer. This finding is therefore a hint and not proof.",
    repair:
      "Run `heal --allow restart`, which replaces the Pods. It refuses to do so while a release annotation is invalid.",
    untested: "The repair is tested on an API server, with a stand-in for the controller.",
  },
  {
    code: "package-not-ready",
    severity: "error",
    object: "Package",
    summary:
      "A Package has not been Ready for --stuck-after, so Cozystack neither makes nor updates its HelmReleases.",
    details:
      "Either the Package's PackageSource or its variant does not exist, or the Package needs another one that is missing or not Ready. The finding is reported once, on the Package where the trouble starts, and lists the Packages that wait for it.",
    repair:
      "Add the PackageSource or the Package that the finding names, or set spec.variant to one that the source has.",
    untested: "No test runs Cozystack's operator. The reasons are taken from its source code.",
  },
  {
    code: "helmrelease-not-ready",
    severity: "error",
    object: "HelmRelease",
    summary:
      "A HelmRelease of a Package or an app has not been Ready for --stuck-after, or Flux has given up on it.",
    details:
      "The finding is reported once, on the first HelmRelease in a chain of dependsOn, and lists what waits for it. The Package does not show this fault: it is Ready once its HelmReleases are written, even if they fail.",
    repair: "Each cause has its own cure.",
    causes: RELEASE_CAUSES,
  },
];
