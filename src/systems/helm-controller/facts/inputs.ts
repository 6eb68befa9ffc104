import type { Finding } from "#analysis/finding.ts";
import { idOf } from "#kube/objects.ts";
import { type Address, addressOf } from "#store/source.ts";
import {
  CHARTS,
  CONFIG_MAPS,
  CONFIGS,
  JOBS,
  LEADER_LEASES,
  LEASES,
  RELEASE_RECORDS,
  SECRETS,
} from "../sources/index.ts";
import type { ChartFacts, ReleaseRecord } from "./derive.ts";

/** What every finding about a chart has in common: its object, its key, and the whole chain as its inputs. */
export function aboutChart({
  object,
  inputs: sources,
  job,
  values,
}: ChartFacts): Pick<Finding, "object" | "key" | "inputs"> {
  const secrets = sources.filter((input) => input.object.kind === "Secret");
  const inputs = [
    addressOf(CHARTS, object),
    addressOf(CONFIGS, object),
    addressOf(JOBS, job.object),
    addressOf(values.object.kind === "Secret" ? SECRETS : CONFIG_MAPS, values.object),
    ...secrets.map((secret) => addressOf(SECRETS, secret.object)),
  ];
  return { object, key: idOf(object), inputs };
}

/** What only explains thrash, and so is read only when there is a sign of it. */
export function thrashContext(release: ReleaseRecord | undefined): Address[] {
  const leases = LEADER_LEASES.map((lease) => addressOf(LEASES, lease));
  return release ? [...leases, addressOf(RELEASE_RECORDS[release.driver], release)] : leases;
}
