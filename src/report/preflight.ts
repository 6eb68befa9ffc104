import { idOf } from "#kube/objects.ts";
import { count, someOf } from "#support/words.ts";
import { describeResource } from "#systems/fleet/checks/overlap.ts";
import type { BundleForecast, Forecast, Release } from "#systems/fleet/preflight/forecast.ts";
import type { Overlap } from "#systems/fleet/preflight/overlaps.ts";
import type { Colour, Printer } from "./printer.ts";

const COLOURS: Record<BundleForecast["verdict"], Colour> = {
  create: "green",
  update: "cyan",
  unchanged: "dim",
  refused: "red",
};

const LOST = "so uninstalling the old Bundle can delete it for good";
const REASONS: Record<Overlap["reason"], string> = {
  "other-file": `Fleet only compares files of the same name, ${LOST}.`,
  encoded: `Fleet does not compare compressed or base64 files, ${LOST}.`,
  "not-first-document": `Fleet only compares a file's first document, and only if it parses, ${LOST}.`,
  "old-fleet": `This Fleet is older than v0.15 and fills in no overwrites, ${LOST}.`,
  "other-bundle": "Helm refuses the second; with takeOwnership, removing either deletes it.",
};

export function printForecast(printer: Printer, { bundles, deletions }: Forecast): void {
  for (const bundle of bundles) {
    const { verdict, reason, labelsRemoved, overwrites, overlaps, uninstalls } = bundle;
    printer.line([COLOURS[verdict], verdict.toUpperCase().padEnd(10)], `Bundle ${idOf(bundle)}`);
    if (reason) printer.field("Why", reason);
    if (labelsRemoved.length > 0) printer.field("Unlabels", labelsRemoved.join(", "));
    if (overwrites.length > 0)
      printer.field("Adopts", `${overwrites.map(describeResource).join(", ")} (as spec.overwrites)`);
    for (const overlap of overlaps) {
      printer.field(
        "Overlap",
        `${describeResource(overlap)} is also in Bundle ${overlap.bundle}, on ${someOf(overlap.clusters)}. ${REASONS[overlap.reason]}`,
      );
    }
    printReleases(printer, uninstalls);
  }
  for (const deletion of deletions) {
    printer.line(["yellow", "DELETE".padEnd(10)], `Bundle ${idOf(deletion)}`);
    printReleases(printer, deletion.releases);
  }
}

function printReleases(printer: Printer, releases: Release[]): void {
  for (const [release, alike] of Map.groupBy(
    releases,
    (one) => `${one.release}${one.keepsResources ? " (its resources are kept)" : ""}`,
  )) {
    printer.field(
      "Removes",
      `release ${release} from ${count(alike.length, "cluster")}: ${someOf(
        alike.map(({ cluster }) => cluster),
        10,
      )}`,
    );
  }
}
