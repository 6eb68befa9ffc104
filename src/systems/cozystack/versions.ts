// This file says what differs between Cozystack's releases. A release is undefined unless its source has been read.
import type { Layout } from "./api/layouts.ts";

const NEWEST_KNOWN_RELEASE = "1.6.2";
const RELEASE_TAG = /:v(\d+\.\d+\.\d+(?:-(?:alpha|beta|rc)\.\d+)?)(?:@|$)/;

/** This lists the first release of each layout, the newest first. Before the last there is no hash. */
const LAYOUT_SINCE: [release: string, layout: Layout][] = [
  ["1.6.0", "S4"],
  ["1.0.0-alpha.1", "S3"],
  ["0.37.0-beta.1", "S2"],
  ["0.37.0-alpha.1", "S2a"],
  ["0.36.0", "S1"],
];

/** Says which releases hash the definitions in this layout. */
export function describeLayout(layout: Layout): string {
  const index = LAYOUT_SINCE.findIndex(([, one]) => one === layout);
  const [since, next] = [LAYOUT_SINCE[index]?.[0], LAYOUT_SINCE[index - 1]?.[0]];
  return `as in Cozystack from v${since}${next ? ` and before v${next}` : ""}`;
}

export function isAtLeast(release: string, since: string): boolean {
  return Bun.semver.order(release, since) >= 0;
}

export function knownVersionOf(image: string | undefined): string | undefined {
  const release = RELEASE_TAG.exec(image ?? "")?.[1];
  return release && isAtLeast(NEWEST_KNOWN_RELEASE, release) ? release : undefined;
}

export function layoutOf(release: string): Layout | undefined {
  return LAYOUT_SINCE.find(([since]) => isAtLeast(release, since))?.[1];
}

/** Gives the only kind of workload that the controller looks for. */
export function workloadKindOf(release: string, controllerArgs: string[]): "Deployment" | "DaemonSet" {
  const hasChoice = isAtLeast(release, "0.37.6") && !isAtLeast(release, "1.0.0-beta.4");
  const wantsDeployment = controllerArgs.some((arg) => /^--?reconcile-deployment(=(1|t|true))?$/i.test(arg));
  return hasChoice && !wantsDeployment ? "DaemonSet" : "Deployment";
}
