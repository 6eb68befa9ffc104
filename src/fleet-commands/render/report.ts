import { idOf, parseId } from "#kube/objects.ts";
import type { Printer } from "#report/printer.ts";
import { count, someOf } from "#support/words.ts";
import { onlyWorkspaceOf } from "#systems/fleet/view/short-names.ts";
import type { ValueOrigin } from "./origins.ts";
import type { BundleRendering, RenderedCluster, Result } from "./render.ts";

const DEPLOYMENTS: Record<NonNullable<RenderedCluster["deployment"]>, string> = {
  same: "expects these values",
  staged: "has them staged",
  differs: "expects other values or options",
  none: "none yet",
};
const MAX_ROWS = 10;

type Options = { isWide: boolean; showsMessages: boolean };

export function printRenderings(printer: Printer, bundles: BundleRendering[], options: Options): void {
  const clusters = bundles.flatMap(({ results }) => results.flatMap((result) => result.clusters));
  const workspace = onlyWorkspaceOf([...bundles, ...clusters.map(({ cluster }) => parseId(cluster))]);
  if (!options.isWide) printer.shortNames = { workspace };
  const reaching = bundles.filter(({ results }) => results.length > 0);
  for (const bundle of reaching) {
    for (const result of bundle.results) {
      printer.line(
        ["bold", `Bundle ${printer.shortId(idOf(bundle))}`],
        ` on ${count(result.clusters.length, "cluster")}`,
      );
      if (result.state === "rendered") printValues(printer, result, options);
      else printReason(printer, result, options);
      printer.line();
    }
  }
  const others = bundles
    .filter(({ results }) => results.length === 0)
    .map((one) => printer.shortId(idOf(one)));
  if (others.length > 0) printer.paragraph(someOf(others, 10), "No cluster in scope gets: ");
  if (bundles.length === 0) printer.line("Nothing to render: no Bundle is in scope.");
}

function printReason(printer: Printer, { state, clusters, reason, text }: Result, options: Options): void {
  const names = clusters.map(({ cluster }) => printer.shortId(cluster));
  printer.field("On", someOf(names, options.isWide ? names.length : MAX_ROWS));
  if (state === "cannot-tell") printer.field("Unknown", `Cannot tell: ${reason}.`);
  else printer.field("Fails", `${reason}. That stops the Bundle for every cluster.`);
  if (text && options.showsMessages) printer.field("Message", text.open());
}

function printValues(printer: Printer, { clusters, values, valuesFrom }: Result, { isWide }: Options): void {
  const shown = isWide ? clusters : clusters.slice(0, MAX_ROWS);
  printer.table(
    ["  CLUSTER", "SHA-256", "DEPLOYMENT"],
    shown.map(({ cluster, sha256 = "", deployment = "none" }) => [
      `  ${printer.shortId(cluster)}`,
      isWide ? sha256 : sha256.slice(0, 12),
      DEPLOYMENTS[deployment],
    ]),
  );
  if (shown.length < clusters.length)
    printer.line(["dim", `  and ${clusters.length - shown.length} more; -o wide lists them`]);
  const hasValues = values.some((origin) => "value" in origin);
  if (values.length === 0) printer.line("  No values.");
  else
    printer.table(
      ["  PATH", "FROM", ...(hasValues ? ["VALUE"] : [])],
      values.map((origin) => [
        `  ${origin.path}`,
        describe(origin),
        ...(hasValues ? [shownValue(origin)] : []),
      ]),
    );
  if (valuesFrom.length > 0) printer.paragraph(`The agent then merges in ${valuesFrom.join(", ")}.`, "  ");
}

function describe({ path, customization, at, via }: ValueOrigin): string {
  const layer = customization === null ? "base values" : `customization ${customization}`;
  if (via === "literal") return layer;
  if (via === "label") return `${layer}, a cluster label`;
  return at === `helm.values.${path}` ? `${layer}, a template` : `${layer}, the template in ${at}`;
}

function shownValue({ value, template }: ValueOrigin): string {
  return JSON.stringify(value) + (template === undefined ? "" : `  from ${JSON.stringify(template)}`);
}
