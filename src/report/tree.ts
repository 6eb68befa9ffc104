import type { Finding } from "#analysis/finding.ts";
import type { Verdict, VerdictTable } from "#analysis/verdict.ts";
import type { HashRow, TreeNode } from "#analysis/view.ts";
import { formatAge } from "#support/duration.ts";
import { count, someOf } from "#support/words.ts";
import { forPeople } from "./document.ts";
import { SEVERITY_COLOURS } from "./findings.ts";
import type { Colour, Printer } from "./printer.ts";

/** More healthy siblings than this fold into one line. */
const MOST_UNFOLDED = 3;

export type TreeStyle = {
  printer: Printer;
  now: number;
  findingsOf(node: TreeNode): Finding[];
  verdicts: VerdictTable;
  causeShownFor(verdict: Verdict): string | undefined;
  /** Folds nothing, and shortens no hash. */
  isWide: boolean;
};

export function shortHash(hash: string | null): string {
  if (hash === null) return "-";
  // An options hash follows the colon, and a configHash its `SHA256=`.
  return hash.replace(/^.*[:=]/, "").slice(0, 12);
}

export function printTree(style: TreeStyle, node: TreeNode, lead: string = "", indent: string = ""): void {
  const marks = style
    .findingsOf(node)
    .map(({ severity, code }): [Colour, string] => [SEVERITY_COLOURS[severity], `  [${code}]`]);
  const verdict = style.verdicts.own(node.object);
  if (verdict.state === "waiting") marks.push(["yellow", `  [waiting: ${style.causeShownFor(verdict)}]`]);
  style.printer.line(lead, ["bold", style.printer.name(node.object)], ...marks);
  const { shown, folded } = foldHealthy(style, node.children ?? []);
  const margin = indent + (shown.length + folded.length > 0 ? "│ " : "  ");
  for (const line of linesOf(style, node)) style.printer.line(margin, line);
  for (const [index, child] of shown.entries()) {
    const isLast = index === shown.length - 1 && folded.length === 0;
    printTree(style, child, indent + (isLast ? "└─ " : "├─ "), indent + (isLast ? "   " : "│  "));
  }
  const [first] = folded;
  if (first)
    style.printer.line(
      `${indent}└─ `,
      ["green", `${count(folded.length, `healthy ${first.object.kind}`)}`],
      " (-o wide shows them)",
    );
}

function foldHealthy(style: TreeStyle, children: TreeNode[]): { shown: TreeNode[]; folded: TreeNode[] } {
  const isHealthy = (node: TreeNode): boolean =>
    style.findingsOf(node).length === 0 &&
    !node.hashes?.some((row) => row.verdict === "mismatch") &&
    (node.children ?? []).every(isHealthy);
  const healthyByKind = Map.groupBy(
    children.filter((child) => style.verdicts.of(child.object).state === "sound" && isHealthy(child)),
    (child) => child.object.kind,
  );
  const folded = new Set(
    style.isWide ? [] : [...healthyByKind.values()].find((alike) => alike.length > MOST_UNFOLDED),
  );
  return { shown: children.filter((child) => !folded.has(child)), folded: [...folded] };
}

function linesOf({ printer, now, isWide }: TreeStyle, node: TreeNode): string[] {
  const { lastWrite, hashes = [], details = {}, values = {} } = node;
  const age = lastWrite && formatAge(now - Date.parse(lastWrite.time));
  const entries = [
    ...hashes.map((row) => [row.field, describeHash(row, isWide)]),
    ...Object.entries(forPeople(details)).map(([label, text]) => [
      label,
      label === "cluster" ? printer.shortId(`${text}`) : someOf([text].flat(), isWide ? Infinity : 6),
    ]),
    ...Object.entries(values),
    ...(lastWrite ? [["last write", `${lastWrite.manager}, ${lastWrite.time} (${age} ago)`]] : []),
  ];
  const width = entries.reduce((most, [label = ""]) => Math.max(most, label.length), 0);
  return entries.map(([label = "", text]) => `${label.padEnd(width)}  ${text}`);
}

function describeHash({ recorded, computed, verdict }: HashRow, isWide: boolean): string {
  const [before, after] = [recorded, computed].map((hash) => (isWide ? (hash ?? "-") : shortHash(hash)));
  return `${verdict === "mismatch" ? "MISMATCH" : verdict}: recorded ${before}, recomputed ${after}`;
}
