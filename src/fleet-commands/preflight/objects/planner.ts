// Renders each deployment before and after, and folds the clusters that come out alike.

import { groupsOf } from "#support/collections.ts";
import type { Bundle } from "#systems/fleet/api/shapes.ts";
import { type Fault, problemOf } from "../problems.ts";
import type { ObjectChange, ObjectPlan, Problem } from "../types.ts";
import { withCapabilities } from "./capabilities.ts";
import type { TargetClusters } from "./clusters.ts";
import { objectChanges, objectsOf } from "./compare.ts";
import type { Doubts } from "./doubts.ts";
import { renderFailure } from "./failure.ts";
import type { Renderer } from "./renderer.ts";
import { lastingFailure, runningObjects } from "./running.ts";
import type { Installation, Installed, Objects, Upgrade } from "./types.ts";
import {
  immutableFields,
  replacedPasswords,
  warningsAboutDeleted,
  warningsAboutHidden,
  warningsAboutKept,
} from "./warnings.ts";

export type PlannedObjects = {
  rendered: ObjectPlan[];
  problems: Problem[];
  installed: Installed[];
};

type Outcome = Omit<ObjectPlan, "clusters"> & { faults: Fault[]; installed?: Objects };

/** The renderings of one upgrade. `last` is a reason where the last commit cannot be rendered. */
type Renderings = { last: Objects | string; next: Objects };

const NONE: Objects = new Map();

const installationIn = (side: Upgrade["before"]): Installation | undefined =>
  typeof side === "object" ? side : undefined;

export class ObjectPlanner {
  constructor(
    private readonly renderer: Renderer,
    private readonly doubts: Doubts,
    private readonly clusters: TargetClusters,
    private readonly showsValues: boolean,
  ) {}

  async plan(bundle: Bundle, upgrades: Upgrade[]): Promise<PlannedObjects> {
    const keyOf = (side: Upgrade["before"]): unknown =>
      typeof side === "object" ? [side.bundle === bundle, side.options, side.capabilities] : side;
    const placed = await Promise.all(upgrades.map((upgrade) => this.onItsCluster(upgrade)));
    const groups = groupsOf(placed, ({ before, after, running }) => [keyOf(before), keyOf(after), running]);
    const ofGroups = groups.map(async (alike) => {
      const outcome = await this.outcomeOf(alike[0]);
      return this.checkedOnClusters(outcome, alike);
    });
    const outcomes = (await Promise.all(ofGroups)).flat();
    const clustersOf = (alike: { clusters: string[] }[]): string[] =>
      alike.flatMap(({ clusters }) => clusters).sort();
    const faults = outcomes.flatMap(({ faults, clusters }) => faults.map((fault) => ({ fault, clusters })));
    const plans = outcomes.map(({ faults: _faults, installed: _installed, ...plan }) => plan);
    return {
      rendered: groupsOf(plans, ({ clusters: _, ...plan }) => plan).map((alike) => ({
        ...alike[0],
        clusters: clustersOf(alike),
      })),
      problems: groupsOf(faults, ({ fault }) => fault.message).map((alike) => ({
        ...problemOf(bundle, alike[0].fault),
        clusters: clustersOf(alike),
      })),
      installed: outcomes.flatMap(({ clusters, installed }) =>
        installed ? { clusters, objects: installed } : [],
      ),
    };
  }

  private async onItsCluster({ before, after, ...upgrade }: Upgrade): Promise<Upgrade> {
    const capabilities = await this.clusters.capabilitiesOf(upgrade.cluster);
    const placed = (side: Upgrade["before"]): Upgrade["before"] =>
      typeof side === "object" ? withCapabilities(side, capabilities) : side;
    return { ...upgrade, before: placed(before), after: placed(after) };
  }

  /** Clusters that render alike can still differ in what they serve. */
  private async checkedOnClusters(
    outcome: Outcome,
    alike: [Upgrade, ...Upgrade[]],
  ): Promise<(Outcome & { clusters: string[] })[]> {
    const { installed, objects } = outcome;
    const [{ after, running }, clusters] = [alike[0], alike.map(({ cluster }) => cluster)];
    if (!installed || typeof after !== "object" || outcome.isRevert) return [{ ...outcome, clusters }];
    const isCompared = objects && !outcome.uncompared && running?.isLastCommit !== false;
    const release = {
      installation: after,
      objects: installed,
      changes: isCompared ? objects : undefined,
      isUpgrade: running !== undefined,
    };
    return (await this.clusters.check(clusters, release)).map(
      ({ clusters, faults, doubts, isValidated }) => ({
        ...outcome,
        clusters,
        doubts: [...outcome.doubts, ...doubts],
        // What the server has validated needs no guess.
        faults: [...outcome.faults.filter(({ isGuess }) => !(isValidated && isGuess)), ...faults],
      }),
    );
  }

  private async outcomeOf(upgrade: Upgrade): Promise<Outcome> {
    const { before, after, running } = upgrade;
    if (running?.isRevert) return { objects: [], isRevert: true, doubts: [], faults: [] };
    const [last, next] = await Promise.all([this.objectsOf(before), this.objectsOf(after)]);
    if (typeof next !== "string") return this.compared(upgrade, { last, next });
    if (typeof after !== "object") return { objects: null, doubts: [next], faults: [] };
    const fault = await renderFailure(next, after, this.renderer, this.doubts);
    return { objects: null, doubts: ["it does not render"], faults: [fault] };
  }

  private async compared(upgrade: Upgrade, { last, next }: Renderings): Promise<Outcome> {
    const { running } = upgrade;
    const [before, after] = [installationIn(upgrade.before), installationIn(upgrade.after)];
    const installed = after && next;
    const whyUnrendered =
      typeof last === "string" && (before ? "the last commit does not render here" : last);
    if (whyUnrendered && !running?.resources)
      return { objects: null, doubts: [whyUnrendered], faults: [], installed };
    const current = runningObjects(typeof last === "string" ? NONE : last, next, running);
    // A rendering that misses an object of the last commit may miss it again.
    const missesObjects = !whyUnrendered && running?.isLastCommit;
    const isBlind = after !== undefined && (missesObjects || this.doubts.mayHideObjects(after));
    const unrendered = [...current].filter(([, { isUnrendered }]) => isUnrendered);
    const hidden = new Map(unrendered.filter(([key]) => isBlind && !next.has(key)));
    const sides = {
      before: new Map([...current].filter(([key]) => !hidden.has(key))),
      after: next,
      again: await this.secondRendering(upgrade),
      keepsAll: !upgrade.after && running?.keepsResources,
    };
    const objects = objectChanges(sides, this.showsValues);
    const isVerified = running?.resources !== undefined && unrendered.length === 0;
    return {
      objects,
      uncompared: unrendered.filter(([key]) => next.has(key) || hidden.has(key)).length || undefined,
      doubts: [whyUnrendered || [], this.doubts.about(before, after, isVerified)].flat(),
      faults: [
        ...warningsAboutHidden(hidden),
        ...warningsAboutDeleted(objects),
        ...(after ? this.faultsOfUpgrade({ ...upgrade, after }, objects, { last, next }) : []),
      ],
      installed,
    };
  }

  /** What differs from the first one is random. */
  private async secondRendering({ before, after }: Upgrade): Promise<Objects | undefined> {
    const isDue = before && typeof after === "object" && this.doubts.mayBeRandom(after);
    const again = isDue ? await this.objectsOf(after, 2) : undefined;
    return typeof again === "object" ? again : undefined;
  }

  private faultsOfUpgrade(
    { after, running }: Upgrade & { after: Installation },
    changes: ObjectChange[],
    { last, next }: Renderings,
  ): Fault[] {
    const faults = [
      ...warningsAboutKept(changes),
      ...replacedPasswords(changes, this.doubts.templatesOf(after)),
    ];
    if (typeof last === "string") return faults;
    // A commit that has failed is not what runs, so a difference from it proves nothing.
    if (!running?.error)
      return [...faults, ...immutableFields(changes, { before: last, after: next }, running, after.options)];
    const failure = lastingFailure(running, last, next);
    return failure ? [...faults, { ...failure, isGuess: failure.severity !== "error" || undefined }] : faults;
  }

  /** Gives the reason, or the CLI's error, where there are none. */
  private async objectsOf(side: Upgrade["before"], round?: number): Promise<Objects | string> {
    if (typeof side !== "object") return side ?? NONE;
    const result = await this.renderer.render(side, round);
    return "error" in result ? result.error : objectsOf(result.objects, side.options);
  }
}
