// A suggested command repeats the flags of this run that change its result. Without them it would reach another
// cluster, miss the fault, or repair more than was looked at.

import type { Step } from "#analysis/step.ts";
import { DOWNSTREAM_FLAG } from "#analysis/step.ts";
import type { CarriedFlags } from "#report/printer.ts";
import { SYSTEM_OPTIONS } from "#systems/index.ts";
import { CLUSTER_FLAGS } from "./connection-options.ts";

const OF_SCANS: string[] = [
  ...Object.keys(SYSTEM_OPTIONS),
  "stuck-after",
  "downstream",
  "downstream-context",
];
const OF_FILES: string[] = ["filename", "now", "downstream-file"];
/** These would hide a fault that was shown only because it holds up something in scope. */
const NARROWING: string[] = ["selector", "cluster-selector"];
const OF_READS: string[] = [...OF_SCANS, ...OF_FILES, ...NARROWING, "without-secrets"];

const BY_COMMAND: Record<string, string[]> = {
  diagnose: [...OF_READS, "ignore", "accept"],
  inspect: [...OF_READS, "accept"],
  // A repair is for the cluster, whatever file showed the fault.
  heal: [...OF_SCANS, ...NARROWING, "ignore", "accept", "values-from"],
  // A short `--stuck-after` shows a fault sooner, but would end the wait for its cure too soon.
  wait: [...OF_SCANS.filter((name) => name !== "stuck-after"), ...NARROWING, "without-secrets", "accept"],
  render: ["fleet-namespace", "filename", ...NARROWING],
};

export function carriedFlagsOf(args: Record<string, unknown>): CarriedFlags {
  const spelled = (name: string): string[] =>
    [args[name] ?? []].flat().flatMap((value) => spell(name, value));
  const toKubectl = (words: string[], { isOutsideScope, context, ...step }: Step): string[] => {
    if (context) return [...words, ...spelled("kubeconfig")];
    const own = (words[0] === "fleetdoctor" && BY_COMMAND[words[1] ?? ""]) || [];
    // A dump is never compared with a live downstream cluster.
    const needsCluster =
      step.needsCluster ||
      words.includes("--observe") ||
      (words.includes(DOWNSTREAM_FLAG) && !args["downstream-file"]);
    const flags = own
      .filter(
        (name) => !(needsCluster && OF_FILES.includes(name)) && !(isOutsideScope && NARROWING.includes(name)),
      )
      .filter((name) => name === "downstream" || !words.includes(`--${name}`))
      .flatMap(spelled);
    const hasRoutes = flags.some((flag) => flag.startsWith(DOWNSTREAM_FLAG));

    return [
      ...words.filter((word) => !hasRoutes || word !== DOWNSTREAM_FLAG),
      ...flags,
      ...CLUSTER_FLAGS.flatMap(spelled),
    ];
  };
  const toHelm = ({ helm = [], context }: Step): string[] => [
    ...helm,
    ...spelled("kubeconfig"),
    ...(!context && args.context ? ["--kube-context", String(args.context)] : []),
  ];
  return { toKubectl, toHelm };
}

function spell(name: string, value: unknown): string[] {
  if (typeof value === "boolean") return value ? [`--${name}`] : [];
  if (name === "downstream") return [value === "auto" ? DOWNSTREAM_FLAG : `--${name}=${value}`];
  return [name === "filename" ? "-f" : `--${name}`, String(value)];
}
