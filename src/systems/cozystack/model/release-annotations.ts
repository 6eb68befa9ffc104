// cozystack-api reads these once, at start, and exits on a bad one (pkg/config/config.go).

import type { Metadata } from "#kube/objects.ts";
import { readDuration } from "#support/duration.ts";
import { isAtLeast } from "../versions.ts";

const PREFIX = "release.cozystack.io/";
/** Go counts a duration in nanoseconds, in 64 bits. */
const LONGEST_MS: number = 2 ** 63 / 1e6;

function isTimeout(value: string): boolean {
  return value === "" || (readDuration(value) ?? Infinity) < LONGEST_MS;
}

function isSwitch(value: string): boolean {
  return /^(true|false)?$/i.test(value.trim());
}

/** `-0` takes in the pre-releases. */
const SETTINGS: Record<string, { since: string; isValid(value: string): boolean }> = {
  [`${PREFIX}helm-install-timeout`]: { since: "1.4.0-0", isValid: isTimeout },
  [`${PREFIX}helm-upgrade-timeout`]: { since: "1.5.0-0", isValid: isTimeout },
  [`${PREFIX}helm-install-disable-wait`]: { since: "1.6.0-0", isValid: isSwitch },
};

export function isReleaseAnnotation(key: string): boolean {
  return key.startsWith(PREFIX);
}

export function releaseAnnotationsOf({ annotations = {} }: Metadata): Record<string, string> {
  return Object.fromEntries(Object.entries(annotations).filter(([key]) => isReleaseAnnotation(key)));
}

/** An unknown release may read any of them. */
export function isReadBy(release: string | undefined, key: string): boolean {
  const since = SETTINGS[key]?.since;
  return release === undefined || (since !== undefined && isAtLeast(release, since));
}

export function isValidSetting(key: string, value: string): boolean {
  return SETTINGS[key]?.isValid(value) ?? true;
}
