// Every error that we can name. Among records of one rank, the earlier one says what an error is.

import type { ErrorRecord, Parts } from "./record.ts";
import { API_SERVER_ERRORS } from "./records/api-server.ts";
import { CHART_ERRORS } from "./records/charts.ts";
import { FLEET_ERRORS } from "./records/fleet.ts";
import { HELM_ERRORS } from "./records/helm.ts";
import { NETWORK_ERRORS } from "./records/network.ts";
import { POD_ERRORS } from "./records/pods.ts";

const RECORDS = {
  ...FLEET_ERRORS,
  ...HELM_ERRORS,
  ...API_SERVER_ERRORS,
  ...CHART_ERRORS,
  ...POD_ERRORS,
  ...NETWORK_ERRORS,
  unknown: {
    pattern: /^/,
    canPassByItself: true,
    rank: "fallback",
    needsText: true,
    sample: "failed to rebuild old values: unexpected EOF",
  },
} satisfies Record<string, ErrorRecord>;

export type ErrorName = keyof typeof RECORDS;

export const ERRORS: Record<ErrorName, ErrorRecord> = RECORDS;
export const ERROR_NAMES = Object.keys(RECORDS) as ErrorName[];

/** One error of a message, with the names that it gives. */
export type KnownError = { name: ErrorName; parts: Parts };

/** A system's answer to each error. The compiler asks for every one, so a new error cannot be overlooked. */
export type ErrorCures<ErrorCure> = Record<ErrorName, ErrorCure | "none">;

/** Says "none" for these errors, which are given by name, or as a group that the system never reports. */
export function noneFor<Name extends ErrorName>(
  errors: Name[] | Record<Name, unknown>,
): Record<Name, "none"> {
  const names = Array.isArray(errors) ? errors : Object.keys(errors);
  return Object.fromEntries(names.map((name) => [name, "none"])) as Record<Name, "none">;
}

export function cureFor<ErrorCure>(
  cures: ErrorCures<ErrorCure>,
  { name }: KnownError,
): ErrorCure | undefined {
  const cure = cures[name];
  return cure === "none" ? undefined : cure;
}
