// Reads some deployments' releases on one cluster: the labels of all records, and the body of each deployed one.

import pLimit from "p-limit";
import type { Revision } from "#helm/records.ts";
import { recordNameOf, revisionsOf } from "#helm/records.ts";
import { CONCURRENCY } from "#kube/client.ts";
import { NetworkError, whyUnread } from "#kube/errors.ts";
import type { KubeObject, Name } from "#kube/objects.ts";
import type { Route } from "#store/downstream.ts";
import { queryOf } from "#store/reader.ts";
import { UserError } from "#support/errors.ts";
import type { Walk } from "#workloads/types.ts";
import { parseRelease, releaseOf } from "../../api/names.ts";
import type { BundleDeployment } from "../../api/shapes.ts";
import type { DeployedRecord } from "../../sources/downstream.ts";
import {
  CONFIG_MAPS,
  FAILED_RECORDS,
  RECORD_LABELS,
  RECORDS,
  type Release,
  releaseStateOf,
  SECRETS,
} from "../../sources/downstream.ts";
import type { LiveObjects } from "../../sources/workloads.ts";
import { changeBehind } from "./changes.ts";
import { readEditors } from "./editors.ts";
import { readValuesFrom } from "./values-from.ts";

export type ReleaseRequest = { deployment: BundleDeployment; earlier?: Release };

export function releaseReadFor(deployment: BundleDeployment, contents: Partial<Release> = {}): Release {
  const { namespace, name } = deployment.metadata;
  return { metadata: { namespace, name }, readFor: releaseStateOf(deployment), ...contents };
}

export class ReleaseReader {
  /** By namespace, and then by release. */
  private readonly lists: Map<string | undefined, Promise<Map<string | undefined, KubeObject[]>>> = new Map();

  constructor(
    private readonly route: Route,
    /** The first look may list from the server's cache. */
    private readonly isConsistent: boolean,
  ) {}

  /** A release that cannot be read has a `failure`. A cluster that stops answering fails them all, at once. */
  async read(requests: ReleaseRequest[]): Promise<Release[]> {
    const { description, context, isFile } = this.route;
    const route = { description, context, isFile };
    const limit = pLimit(CONCURRENCY);
    return limit.map(requests, async (request) => {
      try {
        return releaseReadFor(request.deployment, { route, ...(await this.readOne(request)) });
      } catch (error) {
        if (error instanceof UserError && !(error instanceof NetworkError))
          return releaseReadFor(request.deployment, { route, failure: whyUnread(error) });
        limit.clearQueue();
        throw error;
      }
    });
  }

  private async readOne({
    deployment: { spec, status },
    earlier,
  }: ReleaseRequest): Promise<Partial<Release>> {
    const release = parseRelease(status.release) as Name & { revision: number };
    const records = (await this.recordsIn(release.namespace)).get(release.name) ?? [];
    const revisions = revisionsOf(records);
    const [newest] = revisions;
    if (this.route.isFile) await this.requireInFile(release, newest?.revision);
    const deployed = revisions.find((one) => one.status === "deployed");
    const attempt = newest && newest !== deployed ? await this.latestFailure(release, revisions) : undefined;
    if (!deployed) return { newest, attempt };
    const name = recordNameOf(release, deployed.revision);
    const listed = records.find(({ metadata }) => metadata.name === name.name)?.metadata;
    const known = earlier?.record?.metadata;
    const isUnchanged =
      listed?.uid && listed.uid === known?.uid && listed.resourceVersion === known.resourceVersion;
    const reading = isUnchanged ? earlier?.record : this.route.reader.get(RECORDS, name);
    // Nothing is compared until it is applied. The record then only tells which commit still runs.
    if (status.appliedDeploymentID !== spec.deploymentID)
      return { newest, deployed, attempt, record: await reading };
    const [record, valuesFrom, editors] = await Promise.all([
      reading,
      readValuesFrom(this.route, spec.options, release.namespace),
      readEditors(this.route.reader, status.troubled?.modified),
    ]);
    const isCorrection = isUnchanged
      ? earlier?.isCorrection
      : record && (await this.isCorrection(release, deployed, record));
    return {
      newest,
      deployed,
      attempt,
      record,
      isCorrection,
      editors,
      valuesFrom: valuesFrom.length > 0 ? valuesFrom : undefined,
    };
  }

  /** The commit that changed a workload which is now in trouble. A user who may not read the records gets none. */
  async changeBehind(deployment: BundleDeployment, walks: Walk[]): Promise<LiveObjects["change"]> {
    const release = parseRelease(deployment.status.release) ?? releaseOf(deployment);
    const walk = walks.find(({ trouble }) => trouble) ?? walks.find(({ state }) => state === "not-ready");
    if (!walk) return undefined;
    try {
      const records = (await this.recordsIn(release.namespace)).get(release.name) ?? [];
      return await changeBehind(this.route.reader, release, revisionsOf(records), walk);
    } catch (error) {
      if (error instanceof UserError && !(error instanceof NetworkError)) return undefined;
      throw error;
    }
  }

  /** An agent that retries makes a revision every second or two, and Helm drops the older ones as it does. */
  private async latestFailure(release: Name, revisions: Revision[]): Promise<string | undefined> {
    const [newest, previous] = revisions as [Revision, Revision?];
    const failed = [newest, previous].find((one) => one?.status === "failed");
    for (let step = 0; failed && step < 3; step++) {
      const { attempt } =
        (await this.route.reader.get(FAILED_RECORDS, recordNameOf(release, failed.revision + step))) ?? {};
      if (attempt !== undefined) return attempt;
    }
    return undefined;
  }

  /** Drift correction rolls back to the revision that runs. A rollback by hand would gain nothing by that. */
  private async isCorrection(
    release: Name,
    { revision }: Revision,
    { rolledBackTo }: DeployedRecord,
  ): Promise<boolean> {
    if (rolledBackTo !== revision - 1) return false;
    const copied = await this.route.reader.get(RECORDS, recordNameOf(release, rolledBackTo));
    return copied?.installedBy !== undefined && !copied.isRollback;
  }

  private recordsIn(namespace: string | undefined): Promise<Map<string | undefined, KubeObject[]>> {
    return this.lists.getOrInsertComputed(namespace, async () => {
      const query = queryOf(RECORD_LABELS, { namespace });
      const records = await this.route.reader.list(RECORD_LABELS, query, this.isConsistent);
      return Map.groupBy(records, ({ metadata }) => metadata.labels?.name);
    });
  }

  /** A file shows that a release is gone only if it is a dump of that namespace, and not of chosen releases. */
  private async requireInFile(
    { namespace, revision }: Name & { revision: number },
    newest?: number,
  ): Promise<void> {
    if (newest !== undefined && newest < revision)
      throw new UserError("the file is older than the revision that Fleet reports");
    if (newest !== undefined) return;
    const { reader } = this.route;
    const [secrets, configMaps] = await Promise.all([
      reader.list(SECRETS, {}),
      reader.list(CONFIG_MAPS, { namespace }),
    ]);
    const releases = new Set(
      secrets.flatMap(({ metadata: { labels } }) => (labels?.owner === "helm" ? labels.name : [])),
    );
    const hasNamespace =
      configMaps.length > 0 || secrets.some(({ metadata }) => metadata.namespace === namespace);
    if (releases.size < 2 || !hasNamespace) throw new UserError("the file does not hold their records");
  }
}
