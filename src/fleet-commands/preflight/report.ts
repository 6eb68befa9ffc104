import type { Difference } from "#encoding/diff.ts";
import { idOf } from "#kube/objects.ts";
import { SEVERITY_COLOURS, SEVERITY_TAGS } from "#report/findings.ts";
import type { Colour, Printer } from "#report/printer.ts";
import { count, someOf } from "#support/words.ts";
import { describeResource } from "#systems/fleet/api/names.ts";
import { describeDifference, describeTransition, headlinesOf, printObjects } from "./objects/report.ts";
import type {
  BundleForecast,
  Change,
  CheckoutSummary,
  Forecast,
  ObjectPlan,
  Overlap,
  Problem,
  Release,
} from "./types.ts";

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
  "other-bundle":
    "A first install fails on it. An upgrade takes it over, and removing either Bundle then deletes it.",
};

const MOST_PLANS = 10;

type Options = { isWide: boolean; showsMessages: boolean };

export function printForecast(printer: Printer, forecast: Forecast, options: Options): void {
  const plan = new PlanPrinter(printer, options);
  const byChange = Map.groupBy(
    forecast.bundles,
    ({ verdict, stops, changes }) => verdict !== "unchanged" || stops === true || changes.length > 0,
  );
  const bySeverity = Map.groupBy(
    forecast.problems,
    ({ severity, accepted }) => severity === "error" && !accepted,
  );
  if (forecast.checkout) plan.checkout(forecast.checkout);
  for (const problem of bySeverity.get(true) ?? []) {
    plan.problem(problem);
    printer.line();
  }
  for (const deletion of forecast.deletions) {
    printer.line(["yellow", "DELETE".padEnd(10)], `Bundle ${printer.shortId(idOf(deletion))}`);
    plan.uninstalls(deletion.releases);
    plan.objects(deletion.rendered);
  }
  for (const bundle of byChange.get(true) ?? []) plan.bundle(bundle);
  const unchanged = byChange.get(false)?.map((one) => printer.shortId(idOf(one))) ?? [];
  if (unchanged.length > 0)
    printer.paragraph(`Bundle ${someOf(unchanged, options.isWide ? Infinity : 10)}`, "UNCHANGED ");
  for (const problem of bySeverity.get(false) ?? []) {
    printer.line();
    plan.problem(problem);
  }
  printer.line();
}

/** Such as `Bundles: 1 to update. Deployments: 4 to update, 1 to delete. 1 error.` */
export function summarize({ bundles, deletions, problems }: Forecast): string {
  const having = (verdict: string): number => bundles.filter((bundle) => bundle.verdict === verdict).length;
  const total = (field: "gained" | "updated" | "lost"): number =>
    bundles.reduce((sum, { clusters }) => sum + clusters[field].length, 0);
  const severe = (severity: string): number =>
    problems.filter((one) => one.severity === severity && !one.accepted).length;
  const tally = (amounts: Record<string, number>): string =>
    Object.entries(amounts)
      .flatMap(([what, amount]) => (amount > 0 ? `${amount.toLocaleString("en")} ${what}` : []))
      .join(", ");
  const ofBundles = tally({
    "to create": having("create"),
    "to update": having("update"),
    "to delete": deletions.length,
    refused: having("refused"),
    unchanged: having("unchanged"),
  });
  const ofDeployments = tally({
    "to create": total("gained"),
    "to update": total("updated"),
    "to delete": total("lost") + deletions.flatMap(({ releases }) => releases).length,
  });
  const faults = ["error", "warning"].flatMap((noun) => (severe(noun) > 0 ? count(severe(noun), noun) : []));
  return [
    ofBundles ? `Bundles: ${ofBundles}.` : "No Bundle is affected.",
    ofDeployments && `Deployments: ${ofDeployments}.`,
    faults.length > 0 && `${faults.join(", ")}.`,
  ]
    .filter(Boolean)
    .join(" ");
}

class PlanPrinter {
  constructor(
    private readonly printer: Printer,
    private readonly options: Options,
  ) {}

  bundle(bundle: BundleForecast): void {
    const { printer } = this;
    const { verdict, reason, stops, labelsRemoved, overwrites, overlaps } = bundle;
    printer.line(
      [COLOURS[verdict], verdict.toUpperCase().padEnd(10)],
      `Bundle ${printer.shortId(idOf(bundle))}`,
    );
    if (reason) printer.field("Why", reason);
    if (stops) printer.field("Stops", "Fleet stops on it, and changes no cluster. The reason is above.");
    this.clusters(bundle);
    for (const change of bundle.changes) this.change(change, bundle.changes.length > 1);
    this.settings(bundle);
    if (labelsRemoved.length > 0) printer.field("Unlabels", labelsRemoved.join(", "));
    if (overwrites.length > 0)
      printer.field("Adopts", `${overwrites.map(describeResource).join(", ")} (as spec.overwrites)`);
    for (const overlap of overlaps) {
      printer.field(
        "Overlap",
        `${describeResource(overlap)} is also in Bundle ${printer.shortId(overlap.bundle)}, on ${this.named(overlap.clusters)}. ${REASONS[overlap.reason]}`,
      );
    }
    this.uninstalls(bundle.uninstalls);
    this.objects(bundle.rendered);
  }

  objects(plans: ObjectPlan[]): void {
    const { printer, options } = this;
    const seen = new Set<string>();
    const isNews = (plan: ObjectPlan): boolean =>
      headlinesOf(plan).filter((line) => !seen.has(line) && seen.add(line)).length > 0;
    const shown = plans.filter((plan, index) => isNews(plan) || options.isWide || index < MOST_PLANS);
    for (const plan of shown)
      printObjects(
        printer,
        plan,
        plans.length > 1 ? `on ${this.named(plan.clusters)}: ` : "",
        options.isWide,
      );
    if (shown.length < plans.length)
      printer.field("", `and ${plans.length - shown.length} more results (-o wide shows them)`);
  }

  uninstalls(releases: Release[]): void {
    const nameOf = (one: Release): string =>
      `${one.release}${one.keepsResources ? " (its resources are kept)" : ""}`;
    for (const [release, alike] of Map.groupBy(releases, nameOf))
      this.printer.field(
        "Removes",
        `release ${release} from ${this.counted(alike.map(({ cluster }) => cluster))}`,
      );
  }

  checkout({ branch, gitRepos, otherGitRepos, undeployed, untracked }: CheckoutSummary): void {
    const { printer } = this;
    const sentences = [
      gitRepos.length > 0
        ? `Planned for the branch ${branch}: GitRepo ${this.listed(gitRepos)}.`
        : `No GitRepo follows the branch ${branch}.`,
      otherGitRepos.length > 0 && `On another branch, or pinned: GitRepo ${this.listed(otherGitRepos)}.`,
      untracked.length > 0 && `Planned, although not yet added to Git: ${this.listed(untracked)}.`,
      undeployed.length > 0 && `Changed, and deployed by no GitRepo: ${this.listed(undeployed)}.`,
    ];
    for (const sentence of sentences) if (sentence) printer.paragraph(sentence);
    printer.line();
  }

  problem({ severity, code, kind = "Bundle", bundle, clusters, message, text, accepted }: Problem): void {
    const { printer } = this;
    printer.heading(
      accepted ? ["dim", "ACCEPTED"] : [SEVERITY_COLOURS[severity], SEVERITY_TAGS[severity]],
      code,
      `${kind} ${printer.shortId(bundle)}`,
    );
    if (clusters.length > 0) printer.field("On", this.counted(clusters));
    printer.field("Why", message);
    if (text && this.options.showsMessages) printer.field("Message", text.open());
  }

  private clusters({ clusters: { gained, updated, paused, unreached }, partitions }: BundleForecast): void {
    const { printer } = this;
    if (gained.length > 0) printer.field("Gains", this.counted(gained));
    if (updated.length > 0) printer.field("Updates", this.counted(updated));
    if (paused.length > 0)
      printer.field("Paused", `only staged, until a pause ends, on ${this.counted(paused)}`);
    if (unreached.length > 0)
      printer.field("Skips", `targets in no partition, or not yet registered: ${this.named(unreached)}`);
    for (const [index, { name, maxUnavailable, clusters }] of partitions.entries())
      printer.field(
        index === 0 ? "Order" : "",
        `${index + 1}. ${name || "unnamed"}, ${maxUnavailable} at a time: ${this.named(clusters)}`,
      );
  }

  private settings({ settings, settingChanges, stops, clusters }: BundleForecast): void {
    const isIdle = stops === false && Object.values(clusters).every(({ length }) => length === 0);
    if (settings.length > 0)
      this.printer.field("Settings", `${this.listed(settings)}${isIdle ? "; no release changes" : ""}`);
    this.differences(settingChanges);
  }

  private differences(differences: Difference[]): void {
    const shown = this.options.isWide ? differences : differences.slice(0, MOST_PLANS);
    for (const one of shown) this.printer.field("", describeDifference(one));
    if (shown.length < differences.length)
      this.printer.field("", `and ${differences.length - shown.length} more`);
  }

  private change(
    { clusters, values, options, files, chart, valueChanges = [], optionChanges }: Change,
    isOneOfMany: boolean,
  ): void {
    const { printer } = this;
    if (isOneOfMany) printer.field("For", this.named(clusters));
    if (chart) printer.field("Chart", describeTransition(chart));
    const parts = {
      Values: values,
      Options: options,
      Files: files?.map(({ name, change }) => `${name} (${change})`),
    };
    for (const [label, names] of Object.entries(parts)) {
      if (names?.length !== 0) printer.field(label, names ? this.listed(names) : "cannot tell which differ");
      if (label === "Values") for (const one of valueChanges) printer.field("", describeDifference(one));
      if (label === "Options") this.differences(optionChanges);
    }
  }

  private counted(clusters: string[]): string {
    const set = clusters.length > 10 && !this.options.isWide && this.printer.clusterSets?.(clusters);
    return `${count(clusters.length, "cluster")}: ${set || this.named(clusters)}`;
  }

  private named(clusters: string[]): string {
    return this.listed(clusters.map((id) => this.printer.shortId(id)));
  }

  private listed(names: string[]): string {
    return someOf(names, this.options.isWide ? names.length : 10);
  }
}
