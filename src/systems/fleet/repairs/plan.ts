import { CLUSTER_KEY, type Finding } from "#analysis/finding.ts";
import { reveal } from "#analysis/sensitive.ts";
import { describeRef, idOf, type ObjectRef } from "#kube/objects.ts";
import { type Action, type Plan, type PlanRequest, type Repair, repairFor } from "#repair/plan.ts";
import type { Write } from "#repair/write.ts";
import { BUNDLE, BUNDLE_DEPLOYMENT } from "../api/resources.ts";
import { bundleInputs, deploymentInputs } from "../facts/inputs.ts";
import { awaitsNudge, type FleetEvidence, freezes, isComplete, leavesUnverified } from "../facts/state.ts";
import type { BundleGroup, DeploymentFacts } from "../facts/types.ts";
import { ACTIONS } from "./actions.ts";
import { alternativesTo } from "./alternatives.ts";
import type { BundleContext } from "./context.ts";
import { clusterOf, contextOf } from "./context.ts";
import { BUNDLE_DRAFTS, DEPLOYMENT_DRAFTS, deleteOrphan, NUDGE, UNREAD } from "./drafts.ts";
import { dependentsOf, effectsOf } from "./effects.ts";
import { planSyncs } from "./force-sync.ts";
import {
  planMarks,
  planRedeploys,
  type RedeployRequest,
  redeployOf,
  type WantedRedeploy,
  wantingRedeploy,
} from "./redeploy.ts";
import { regenerationHolds } from "./regenerate.ts";
import { wakeBundle } from "./writes.ts";

/** After these, Fleet must be woken, and then rolls out whatever has been waiting. */
const WAKING: Set<Action> = new Set([ACTIONS.rehash, ACTIONS.restore, ACTIONS.regenerate, ACTIONS.nudge]);

const UNVERIFIED = "The running release is not verified: it may have been installed with the wrong values.";
const NO_BUNDLE = "its Bundle was not found";
const STILL_FROZEN = "another deployment still freezes the Bundle";

const wakes = ({ action }: Repair): boolean => WAKING.has(action);
const runsNow = ({ blocked }: Repair): boolean => !blocked;

export function plan(evidence: FleetEvidence, request: PlanRequest): Plan[] {
  const { findings, requested, key: watchedKey } = request;
  // A stall is found cluster-wide, and its nudge is still the Bundle's repair.
  const byKey = Map.groupBy(findings, ({ key, object }) =>
    object.kind === BUNDLE.kind ? idOf(object) : key,
  );
  const requestedIds = new Set(requested.filter(({ kind }) => kind === BUNDLE_DEPLOYMENT.kind).map(idOf));
  const { allow } = evidence.settings;
  // In watch mode each Bundle's own key sees to its releases.
  const hasReleaseWork = ({ key, deployments }: BundleGroup): boolean =>
    (watchedKey ?? key) === key &&
    (allow.has(ACTIONS.redeploy.name) ||
      deployments.some(({ running, isRedeployOwed }) => running && isRedeployOwed));
  const redeployRequest = {
    ...request,
    requestedIds,
    facts: evidence.facts,
    allow: watchedKey === CLUSTER_KEY ? new Set<string>() : allow,
  };
  const toSync = findings.filter(({ repair }) => repair?.action === ACTIONS["force-sync"].name);
  const ofBundles = evidence.facts.groups
    .filter((group) => byKey.has(group.key) || hasReleaseWork(group))
    .map((group) => new BundlePlanner(evidence, group).plan(byKey.get(group.key) ?? [], redeployRequest));
  return [...ofBundles, ...planSyncs(evidence, toSync), ...strayPlans(evidence, findings)];
}

function strayPlans({ facts, settings }: FleetEvidence, findings: Finding[]): Plan[] {
  const byObject = new Map(findings.map((finding) => [describeRef(finding.object), finding]));
  return [...Map.groupBy(facts.straySecrets, ({ ref }) => ref.namespace ?? "")].map(([name, secrets]) => ({
    about: { kind: "Namespace", name },
    repairs: secrets.flatMap(({ ref, sensitive }) => {
      const finding = byObject.get(describeRef(ref));
      const draft = deleteOrphan(() => reveal(sensitive));
      return finding ? repairFor(finding, draft, settings) : [];
    }),
    effects: [],
  }));
}

class BundlePlanner {
  private readonly deploymentsById: Map<string, DeploymentFacts>;
  /** Undefined without a Bundle. */
  private readonly context: BundleContext | undefined;

  constructor(
    private readonly evidence: FleetEvidence,
    private readonly group: BundleGroup,
  ) {
    this.deploymentsById = new Map(group.deployments.map((deployment) => [idOf(deployment.ref), deployment]));
    this.context = contextOf(evidence, group);
  }

  plan(findings: Finding[], request: RedeployRequest): Plan {
    const { context, group } = this;
    const drafted = findings.flatMap((finding) => this.repairFor(finding) ?? []);
    const gated = this.withRegenerationHolds(drafted.map((repair) => this.ifFullyRead(repair)));
    const isFrozen = this.freezersLeftBy(gated.filter(runsNow)).length > 0;
    const ofFindings = gated.map((repair) =>
      isFrozen && repair.action === ACTIONS.nudge ? { ...repair, blocked: STILL_FROZEN } : repair,
    );
    const coming = ofFindings.filter(({ blocked, deferred }) => !blocked || deferred);
    const wanted = wantingRedeploy(group, { findings, repairs: coming }, request);
    const marks =
      context && coming.length === 0 && request.key !== CLUSTER_KEY
        ? planMarks(context, request.isInScope)
        : [];
    const redeploys = [...this.redeploys(wanted, coming), ...marks].map((repair) => this.ifFullyRead(repair));
    const repairs = [...ofFindings, ...(coming.length > 0 ? [] : this.unsentNudge(redeploys))];
    const running = repairs.filter(runsNow);
    const restored = new Set(this.deploymentsOf(repairs.filter(({ source }) => source)));
    return {
      about: group.ref,
      repairs: [...repairs, ...redeploys],
      ...(context && repairs.some(wakes)
        ? effectsOf(context, restored, this.freezersLeftBy(repairs))
        : { effects: context ? dependentsOf(context, this.deploymentsOf(redeploys.filter(runsNow))) : [] }),
      // Waking a Bundle that is still frozen gains nothing, and has newer Fleet empty the values that freeze it.
      closing:
        context && running.some(wakes) && !isFrozen ? (): Write[] => wakeBundle(context.bundle) : undefined,
    };
  }

  private repairFor(finding: Finding): Repair | undefined {
    const { facts, settings } = this.evidence;
    const { bundle } = this.group;
    const [deployment] = this.deploymentsOf([finding]);
    const action = finding.repair?.action ?? "";
    const draft = deployment
      ? DEPLOYMENT_DRAFTS[action]?.(deployment)
      : bundle && BUNDLE_DRAFTS[action]?.(bundle);
    const cluster = deployment && clusterOf(this.group, deployment);
    const caveat = deployment && leavesUnverified(deployment) ? UNVERIFIED : undefined;
    const allow = finding.repair?.allow.filter((name) => name !== ACTIONS.regenerate.name) ?? [];
    const instead =
      deployment && draft?.action === ACTIONS.regenerate
        ? alternativesTo(facts, this.group, deployment, allow)
        : undefined;
    return draft && repairFor(finding, { ...draft, cluster, caveat, instead }, settings);
  }

  private ifFullyRead(repair: Repair): Repair {
    return isComplete(this.evidence.facts, this.group)
      ? repair
      : { ...repair, blocked: UNREAD, deferred: false };
  }

  private withRegenerationHolds(repairs: Repair[]): Repair[] {
    const wanted = this.deploymentsOf(repairs.filter(({ action }) => action === ACTIONS.regenerate));
    if (wanted.length === 0) return repairs;
    const restored = this.deploymentsOf(repairs.filter(({ source, blocked }) => source && !blocked));
    const holds = this.context && regenerationHolds(this.context, wanted, restored);
    return repairs.map((repair) => {
      const [deployment] =
        repair.action === ACTIONS.regenerate && runsNow(repair) ? this.deploymentsOf([repair]) : [];
      return deployment ? { ...repair, ...(holds ? holds.get(deployment) : { blocked: NO_BUNDLE }) } : repair;
    });
  }

  private redeploys(wanted: WantedRedeploy[], coming: Repair[]): Repair[] {
    if (this.context) return planRedeploys(this.context, wanted, coming);
    return wanted.map((one) => ({ ...redeployOf(this.evidence.facts, this.group, one), blocked: NO_BUNDLE }));
  }

  /** A heal that was cut off after a swap has not woken Fleet, and the redeploy would wait for ever. */
  private unsentNudge(redeploys: Repair[]): Repair[] {
    const { group } = this;
    const waiting = this.deploymentsOf(redeploys.filter(({ deferred }) => deferred));
    const swapped = waiting.filter(({ values }) => values.lacksStagedValues);
    if (swapped.length === 0 || !awaitsNudge(group)) return [];
    const inputs = [...bundleInputs(group), ...swapped.flatMap(deploymentInputs)];
    return [{ object: group.ref, code: null, ...NUDGE, inputs }];
  }

  private freezersLeftBy(repairs: Repair[]): DeploymentFacts[] {
    const repaired = new Set(repairs.map(({ object }) => describeRef(object)));
    return this.group.deployments.filter((one) => freezes(one) && !repaired.has(describeRef(one.ref)));
  }

  /** A Secret is found through the deployment of its name. */
  private deploymentsOf(subjects: { object: ObjectRef }[]): DeploymentFacts[] {
    return subjects.flatMap(({ object }) => this.deploymentsById.get(idOf(object)) ?? []);
  }
}
