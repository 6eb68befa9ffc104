import { CLUSTER_KEY, type Finding } from "#analysis/finding.ts";
import { reveal } from "#analysis/sensitive.ts";
import { describeRef, idOf, type ObjectRef } from "#kube/objects.ts";
import {
  type Action,
  lacksPermission,
  type Plan,
  type PlanRequest,
  type Repair,
  type Write,
} from "#repair/plan.ts";
import { SOURCE_NAMES } from "../checks/values.ts";
import {
  awaitsNudge,
  bundleInputs,
  deploymentInputs,
  type FleetEvidence,
  freezes,
  gitRepoOf,
  isComplete,
} from "../facts/state.ts";
import type {
  BundleFacts,
  BundleGroup,
  DeploymentFacts,
  GitRepoFacts,
  ValuesSource,
} from "../facts/types.ts";
import { BUNDLE_DEPLOYMENT, LABEL } from "../objects.ts";
import { ACTIONS } from "./actions.ts";
import { type BundleContext, clusterOf } from "./context.ts";
import { effectsOf } from "./effects.ts";
import { planRedeploys, redeployAdvice, redeployOf, wantingRedeploy } from "./redeploy.ts";
import { regenerationHolds } from "./regenerate.ts";
import { Rollout } from "./rollout.ts";
import * as writes from "./writes.ts";

/** After these, Fleet must be woken, and then rolls out whatever has been waiting. */
const WAKING: Set<Action> = new Set([ACTIONS.rehash, ACTIONS.restore, ACTIONS.regenerate, ACTIONS.nudge]);

const UNREAD = "not everything that it depends on could be read";
const NO_BUNDLE = "its Bundle was not found";
const STILL_FROZEN = "another deployment still freezes the Bundle";
const DELETE_ORPHAN = "Delete the Secret; the journal keeps a copy.";

/** The plan's closing write is the whole repair. */
const NUDGE: Means = { summary: "Annotate the Bundle, so that Fleet reconciles it again.", writes: () => [] };

type Means = Pick<Repair, "summary" | "source" | "blocked" | "last" | "cluster" | "writes">;

export function plan(evidence: FleetEvidence, request: PlanRequest): Plan[] {
  const repairable = request.findings.filter((finding) => finding.repair);
  // A Bundle's stall is an estate-wide finding, and its nudge is still the Bundle's repair.
  const byKey = Map.groupBy(repairable, ({ key, object }) => (object.kind === "Bundle" ? idOf(object) : key));
  const requestedIds = new Set(
    request.requested.filter(({ kind }) => kind === BUNDLE_DEPLOYMENT.kind).map(idOf),
  );
  // In watch mode each Bundle's own key sees to its redeploys.
  const mayRedeploy = evidence.settings.allow.has(ACTIONS.redeploy.name) && request.key !== CLUSTER_KEY;
  const syncedRepos = new Set<GitRepoFacts>();
  const ofGroups = evidence.facts.families.map((group) =>
    new BundlePlanner(evidence, group, syncedRepos).plan(byKey.get(group.key) ?? [], (repairs) =>
      mayRedeploy ? wantingRedeploy(group, repairs, requestedIds, request) : [],
    ),
  );
  return [...ofGroups, ...strayPlans(evidence, repairable)].filter(({ repairs }) => repairs.length > 0);
}

function repairFor({ settings }: FleetEvidence, { object, code, repair }: Finding, means: Means): Repair {
  const blocked = means.blocked ?? lacksPermission(repair?.allow ?? [], settings.allow);
  return { object, code, action: ACTIONS[repair?.action as keyof typeof ACTIONS], ...means, blocked };
}

function strayPlans(evidence: FleetEvidence, findings: Finding[]): Plan[] {
  const byObject = new Map(findings.map((finding) => [describeRef(finding.object), finding]));
  const strays = Map.groupBy(evidence.facts.straySecrets, ({ ref }) => ref.namespace ?? "");
  return [...strays].map(([name, secrets]) => ({
    about: { kind: "Namespace", name },
    repairs: secrets.flatMap(({ ref, sealed }) => {
      const finding = byObject.get(describeRef(ref));
      const means = { summary: DELETE_ORPHAN, writes: (): Write[] => writes.deleteSecret(reveal(sealed)) };
      return finding ? repairFor(evidence, finding, means) : [];
    }),
    effects: [],
    afterwards: [],
  }));
}

const wakes = ({ action }: Repair): boolean => WAKING.has(action);
const runsNow = ({ blocked }: Repair): boolean => !blocked;

class BundlePlanner {
  private deploymentsById: Map<string, DeploymentFacts> | undefined;
  private knownContext: BundleContext | undefined;

  constructor(
    private readonly evidence: FleetEvidence,
    private readonly group: BundleGroup,
    /** One forced sync serves every Bundle of a repository. */
    private readonly syncedRepos: Set<GitRepoFacts>,
  ) {}

  plan(findings: Finding[], toRedeploy: (repairs: Repair[]) => DeploymentFacts[]): Plan {
    const { bundle, ref } = this.group;
    const gated = this.gated(
      findings.map((finding) => this.ifFullyRead(repairFor(this.evidence, finding, this.meansFor(finding)))),
    );
    const isFrozen = this.freezersLeftBy(gated.filter(runsNow)).length > 0;
    const ofFindings = gated.map((repair) =>
      isFrozen && repair.action === ACTIONS.nudge ? { ...repair, blocked: STILL_FROZEN } : repair,
    );
    const coming = ofFindings.filter(({ blocked, deferred }) => !blocked || deferred);
    const redeploys = this.redeploys(toRedeploy(coming), coming).map((repair) => this.ifFullyRead(repair));
    const repairs = [...ofFindings, ...(coming.length > 0 ? [] : this.unsentNudge(redeploys))];
    const running = repairs.filter(runsNow);
    return {
      about: ref,
      repairs: [...repairs, ...redeploys],
      ...(this.context && repairs.some(wakes) ? this.effects(this.context, repairs) : { effects: [] }),
      afterwards: redeploys.length > 0 ? [] : redeployAdvice(this.group, running),
      // Waking a Bundle that is still frozen gains nothing, and has newer Fleet empty the values that freeze it.
      closing:
        bundle && running.some(wakes) && !isFrozen ? (): Write[] => writes.wakeBundle(bundle) : undefined,
    };
  }

  /** Undefined without a Bundle. Made on first use, since most Bundles need no plan. */
  private get context(): BundleContext | undefined {
    const { evidence, group } = this;
    const { bundle } = group;
    this.knownContext ??= bundle && {
      evidence,
      group,
      bundle,
      rollout: new Rollout(group, bundle, evidence.facts.clusters),
    };
    return this.knownContext;
  }

  private ifFullyRead(repair: Repair): Repair {
    return isComplete(this.evidence.facts, this.group)
      ? repair
      : { ...repair, blocked: UNREAD, deferred: false };
  }

  private effects(context: BundleContext, repairs: Repair[]): Pick<Plan, "effects" | "releases"> {
    const restored = this.deploymentsOf(repairs.filter(({ source }) => source));
    return effectsOf(context, new Set(restored), this.freezersLeftBy(repairs));
  }

  private redeploys(wanted: DeploymentFacts[], coming: Repair[]): Repair[] {
    if (wanted.length === 0) return [];
    if (this.context) return planRedeploys(this.context, wanted, coming);
    return wanted.map((deployment) => ({ ...redeployOf(this.group, deployment), blocked: NO_BUNDLE }));
  }

  /** A heal that was cut off after a swap left Fleet asleep, and the redeploy would wait for it for ever. */
  private unsentNudge(redeploys: Repair[]): Repair[] {
    const { group } = this;
    const swapped = this.deploymentsOf(redeploys.filter(({ deferred }) => deferred)).filter(
      ({ values }) => values.lacksStagedValues,
    );
    if (swapped.length === 0 || !awaitsNudge(group)) return [];
    const inputs = [...bundleInputs(group), ...swapped.flatMap(deploymentInputs)];
    return [{ object: group.ref, code: null, action: ACTIONS.nudge, ...NUDGE, inputs }];
  }

  private freezersLeftBy(repairs: Repair[]): DeploymentFacts[] {
    if (repairs.length === 0) return [];
    const repaired = new Set(repairs.map(({ object }) => describeRef(object)));
    return this.group.deployments.filter(
      (deployment) => freezes(deployment) && !repaired.has(describeRef(deployment.ref)),
    );
  }

  private meansFor({ object, repair }: Finding): Means {
    const deployment = this.deploymentAt(object);
    const cluster = deployment && clusterOf(this.group, deployment);
    if (repair?.action === "nudge") return { ...NUDGE, cluster };
    return deployment
      ? { ...deploymentMeans(deployment, repair?.action), cluster }
      : this.bundleMeans(this.group.bundle as BundleFacts, repair?.action);
  }

  private bundleMeans(bundle: BundleFacts, action: string | undefined): Means {
    if (action === "remove-finalizer") {
      return {
        summary: "Remove Fleet's finalizer. An OCI artifact of the Bundle stays in its registry.",
        writes: () => writes.removeFinalizer(bundle),
      };
    }
    const { source } = bundle.values;
    if (!source) return this.forcedSync(bundle);
    const from = source === "sibling" ? "its deployments' values" : SOURCE_NAMES[source];
    const summary = `Write the values Secret from ${from}, which the Bundle's hash proves.`;
    return { summary, source, writes: () => writes.restoreBundleValues(bundle) };
  }

  private forcedSync(bundle: BundleFacts): Means {
    const { facts } = this.evidence;
    const repo = gitRepoOf(facts, bundle);
    const name = bundle.labels?.[LABEL.repo];
    const summary = `Force a sync of GitRepo ${name}, which also redeploys all of its Bundles.`;
    if (!repo)
      return { summary, blocked: facts.isDump ? undefined : "the GitRepo was not found", writes: () => [] };
    const isUnderWay = repo.forceSyncGeneration > (bundle.forceSyncGeneration ?? 0);
    const isFirst = !this.syncedRepos.has(repo);
    this.syncedRepos.add(repo);
    return {
      summary,
      blocked: isUnderWay ? "a forced sync is already under way" : undefined,
      writes: () => (isFirst ? writes.forceSync(repo) : []),
    };
  }

  private gated(repairs: Repair[]): Repair[] {
    const wanted = this.deploymentsOf(repairs.filter(({ action }) => action === ACTIONS.regenerate));
    if (wanted.length === 0) return repairs;
    const restored = this.deploymentsOf(repairs.filter(({ source, blocked }) => source && !blocked));
    const holds = this.context && regenerationHolds(this.context, wanted, restored);
    return repairs.map((repair) => {
      const deployment =
        repair.action === ACTIONS.regenerate && !repair.blocked && this.deploymentAt(repair.object);
      return deployment ? { ...repair, ...(holds ? holds.get(deployment) : { blocked: NO_BUNDLE }) } : repair;
    });
  }

  private deploymentsOf(repairs: Repair[]): DeploymentFacts[] {
    return repairs.flatMap(({ object }) => this.deploymentAt(object) ?? []);
  }

  /** A Secret is found through the deployment of its name. */
  private deploymentAt(object: ObjectRef): DeploymentFacts | undefined {
    this.deploymentsById ??= new Map(
      this.group.deployments.map((deployment) => [idOf(deployment.ref), deployment]),
    );
    return object.kind === "Bundle" ? undefined : this.deploymentsById.get(idOf(object));
  }
}

function deploymentMeans(deployment: DeploymentFacts, action: string | undefined): Means {
  const { source = "none", sealed } = deployment.values;
  switch (action) {
    case "reown":
      return {
        summary: "Make the present BundleDeployment the Secret's owner.",
        writes: () => writes.reown(deployment),
      };
    case "delete-orphan":
      return { summary: DELETE_ORPHAN, writes: () => writes.deleteSecret(reveal(sealed).secret) };
    case "regenerate":
      return {
        summary:
          "Pause it under a marker ID, so that Fleet renders its values again. An unchanged release is not redeployed.",
        last: true,
        writes: () => writes.regenerate(deployment),
      };
    default:
      return {
        summary: restorationOf(source, action),
        source,
        writes: () => writes.restoreOptions(deployment),
      };
  }
}

function restorationOf(source: ValuesSource, action: string | undefined): string {
  if (action === "rehash")
    return "Keep the live values, which the deploymentID proves, and make the staged half and the hash fit them.";
  if (source === "none")
    return "Empty the live half, since no values have been promoted, and make the hash fit.";
  return `Write the live values from ${SOURCE_NAMES[source]}, which the deploymentID proves.`;
}
