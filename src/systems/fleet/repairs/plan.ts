import { CLUSTER_KEY, type Finding, findingId } from "#analysis/finding.ts";
import { describeRef, idOf, type ObjectRef } from "#kube/objects.ts";
import type { Hold } from "#repair/plan.ts";
import {
  blocked,
  isComing,
  isReady,
  type Plan,
  type PlanRequest,
  READY,
  type Repair,
  repairFor,
} from "#repair/plan.ts";
import type { Write } from "#repair/write.ts";
import { BUNDLE, BUNDLE_DEPLOYMENT } from "../api/resources.ts";
import { bundleInputs, deploymentInputs } from "../facts/inputs.ts";
import { awaitsNudge, type FleetEvidence, freezes, isComplete, leavesUnverified } from "../facts/state.ts";
import type { BundleGroup, DeploymentFacts } from "../facts/types.ts";
import type { FleetAction } from "./action.ts";
import { ACTIONS } from "./actions.ts";
import { alternativesTo } from "./alternatives.ts";
import type { BundleContext } from "./context.ts";
import { clusterOf, contextOf } from "./context.ts";
import { dependentsOf, effectsOf } from "./effects.ts";
import { FORCE_SYNC, planSyncs } from "./force-sync.ts";
import { UNREAD } from "./holds.ts";
import { planMarks } from "./mark-verified.ts";
import { NUDGE, NUDGE_DRAFT, wakeBundle } from "./nudge.ts";
import { planStrays } from "./orphans.ts";
import { REDEPLOY, redeployOf, type WantedRedeploy } from "./redeploy.ts";
import type { RedeployRequest } from "./redeploy-plan.ts";
import { planRedeploys, wantingRedeploy } from "./redeploy-plan.ts";
import { REGENERATE, regenerationHolds } from "./regenerate.ts";

const UNVERIFIED = "The running release is not verified: it may have been installed with the wrong values.";
const NO_BUNDLE: Hold = blocked("its Bundle was not found");
const STILL_FROZEN: Hold = blocked("another deployment still freezes the Bundle");

const wakes = ({ action }: Repair): boolean => (action as FleetAction).wakesBundle === true;

export function plan(evidence: FleetEvidence, request: PlanRequest): Plan[] {
  const { findings, requested, key: watchedKey } = request;
  // A stall is found cluster-wide, and its nudge or redeploy is still the Bundle's repair.
  const byKey = Map.groupBy(findings, ({ key, object, about = object }) =>
    key === CLUSTER_KEY && about.kind === BUNDLE.kind ? idOf(about) : key,
  );
  const requestedIds = new Set(requested.filter(({ kind }) => kind === BUNDLE_DEPLOYMENT.kind).map(idOf));
  const { allow } = evidence.settings;
  // In watch mode each Bundle's own key sees to its releases.
  const hasReleaseWork = ({ key, deployments }: BundleGroup): boolean =>
    (watchedKey ?? key) === key &&
    (allow.has(REDEPLOY.name) ||
      deployments.some(({ running, isRedeployOwed }) => running && isRedeployOwed));
  const redeployRequest = {
    ...request,
    requestedIds,
    facts: evidence.facts,
    allow,
  };
  const toSync = findings.filter(({ repair }) => repair?.action === FORCE_SYNC.name);
  const ofBundles = evidence.facts.groups
    .filter((group) => byKey.has(group.key) || hasReleaseWork(group))
    .map((group) => new BundlePlanner(evidence, group).plan(byKey.get(group.key) ?? [], redeployRequest));
  return [...ofBundles, ...planSyncs(evidence, toSync), ...planStrays(evidence, findings)];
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
    const isFrozen = this.freezersLeftBy(gated.filter(isReady)).length > 0;
    const ofFindings = gated.map((repair) =>
      isFrozen && repair.action === NUDGE
        ? { ...repair, state: STILL_FROZEN }
        : this.withAlternatives(repair, findings),
    );
    const coming = ofFindings.filter(isComing);
    const wanted = wantingRedeploy(group, { findings, repairs: coming }, request);
    const marks =
      context && coming.length === 0 && request.key !== CLUSTER_KEY
        ? planMarks(context, request.isInScope)
        : [];
    const redeploys = [...this.redeploys(wanted, coming), ...marks].map((repair) => this.ifFullyRead(repair));
    const repairs = [...ofFindings, ...(coming.length > 0 ? [] : this.unsentNudge(redeploys))];
    const running = repairs.filter(isReady);
    const restored = new Set(this.deploymentsOf(repairs.filter(({ source }) => source)));
    return {
      about: group.ref,
      repairs: [...repairs, ...redeploys],
      ...(context && repairs.some(wakes)
        ? effectsOf(context, restored, this.freezersLeftBy(repairs))
        : { effects: context ? dependentsOf(context, this.deploymentsOf(redeploys.filter(isReady))) : [] }),
      // Waking a Bundle that is still frozen gains nothing, and has newer Fleet empty the values that freeze it.
      closing:
        context && running.some(wakes) && !isFrozen ? (): Write[] => wakeBundle(context.bundle) : undefined,
    };
  }

  private repairFor(finding: Finding): Repair | undefined {
    const { settings } = this.evidence;
    const { bundle } = this.group;
    const [deployment] = this.deploymentsOf([finding]);
    const action = ACTIONS.find(({ name }) => name === finding.repair?.action);
    const draft = deployment ? action?.forDeployment?.(deployment) : bundle && action?.forBundle?.(bundle);
    const cluster = deployment && clusterOf(this.group, deployment);
    const caveat = deployment && leavesUnverified(deployment) ? UNVERIFIED : undefined;
    return action && draft && repairFor(finding, { ...draft, action, cluster, caveat }, settings);
  }

  private withAlternatives(repair: Repair, findings: Finding[]): Repair {
    const [deployment] = this.deploymentsOf([repair]);
    if (repair.action !== REGENERATE || repair.state.type !== "blocked" || !deployment) return repair;
    const needed = findings.find((finding) => findingId(finding) === findingId(repair))?.repair?.allow ?? [];
    const allow = needed.filter((name) => name !== REGENERATE.name);
    return {
      ...repair,
      state: blocked(repair.state.reason, alternativesTo(this.evidence.facts, this.group, deployment, allow)),
    };
  }

  private ifFullyRead(repair: Repair): Repair {
    return isComplete(this.evidence.facts, this.group) ? repair : { ...repair, state: UNREAD };
  }

  private withRegenerationHolds(repairs: Repair[]): Repair[] {
    const wanted = this.deploymentsOf(repairs.filter(({ action }) => action === REGENERATE));
    if (wanted.length === 0) return repairs;
    const restored = this.deploymentsOf(repairs.filter((repair) => repair.source && isReady(repair)));
    const holds = this.context && regenerationHolds(this.context, wanted, restored);
    return repairs.map((repair) => {
      const [deployment] =
        repair.action === REGENERATE && isReady(repair) ? this.deploymentsOf([repair]) : [];
      return deployment ? { ...repair, state: holds ? (holds.get(deployment) ?? READY) : NO_BUNDLE } : repair;
    });
  }

  private redeploys(wanted: WantedRedeploy[], coming: Repair[]): Repair[] {
    if (this.context) return planRedeploys(this.context, wanted, coming);
    return wanted.map((one) =>
      redeployOf(this.evidence.facts, this.group, one, { state: NO_BUNDLE, inputs: [] }),
    );
  }

  /** A heal that was killed after it swapped the Secret's two keys never nudged the Bundle. The redeploy needs that. */
  private unsentNudge(redeploys: Repair[]): Repair[] {
    const { group } = this;
    const waiting = this.deploymentsOf(redeploys.filter(({ state }) => state.type === "deferred"));
    const swapped = waiting.filter(({ values }) => values.lacksStagedValues);
    if (swapped.length === 0 || !awaitsNudge(group)) return [];
    const inputs = [...bundleInputs(group), ...swapped.flatMap(deploymentInputs)];
    const basis = { inputs, fingerprint: swapped.map(({ values }) => values.secret.version).join() };
    return [{ object: group.ref, code: null, action: NUDGE, ...NUDGE_DRAFT, state: READY, basis }];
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
