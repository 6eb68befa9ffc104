import { type Finding, healStep, type Step, targetWords } from "../../../doctor/finding.ts";
import { lacksPermission, type Plan, type Repair, type Write } from "../../../doctor/repair.ts";
import { unseal } from "../../../doctor/sealed.ts";
import { describeRef, idOf, type ObjectRef } from "../../../kube/objects.ts";
import { SOURCE_NAMES } from "../checks/values.ts";
import type { BundleFacts, DeploymentFacts, Family } from "../facts.ts";
import { BUNDLE_DEPLOYMENT, LABEL } from "../objects.ts";
import { basisOfDeployment, type FleetEvidence, faultOf, freezes, gitRepoOf } from "../state.ts";
import { effectsOf } from "./effects.ts";
import { regenerationHolds } from "./regenerate.ts";
import * as writes from "./writes.ts";

/** After these, Fleet must be woken, and then rolls out whatever has been waiting. */
const WAKING: Set<string> = new Set(["rehash", "restore", "regenerate", "nudge"]);

type Means = Pick<Repair, "summary" | "source" | "blocked" | "last" | "writes">;

export function plan(evidence: FleetEvidence, findings: Finding[], named: ObjectRef[]): Plan[] {
  const repairable = findings.filter((finding) => finding.repair);
  // A Bundle's stall is an estate-wide finding, and its nudge is still the Bundle's repair.
  const byKey = Map.groupBy(repairable, ({ key, object }) => (object.kind === "Bundle" ? idOf(object) : key));
  const namedIds = new Set(named.filter(({ kind }) => kind === BUNDLE_DEPLOYMENT.kind).map(idOf));
  const syncedRepos = new Set<string>();
  const ofFamilies = evidence.facts.families.map((family) =>
    new FamilyPlanner(evidence, family, syncedRepos).plan(byKey.get(family.key) ?? [], namedIds),
  );
  return [...ofFamilies, ...strayPlans(evidence, repairable)].filter(({ repairs }) => repairs.length > 0);
}

function repairFor(
  { facts, settings }: FleetEvidence,
  { object, code, repair }: Finding,
  means: Means,
): Repair {
  const unread = facts.isComplete ? undefined : "not everything that it depends on could be read";
  const blocked = unread ?? means.blocked ?? lacksPermission(repair?.allow ?? [], settings.allow);
  return { object, code, action: repair?.action ?? "", ...means, blocked };
}

function strayPlans(evidence: FleetEvidence, findings: Finding[]): Plan[] {
  const byObject = new Map(findings.map((finding) => [describeRef(finding.object), finding]));
  const strays = Map.groupBy(evidence.facts.straySecrets, ({ ref }) => ref.namespace ?? "");
  return [...strays].map(([name, secrets]) => ({
    about: { kind: "Namespace", name },
    repairs: secrets.flatMap(({ ref, sealed }) => {
      const finding = byObject.get(describeRef(ref));
      const means = { summary: DELETE_ORPHAN, writes: (): Write[] => writes.deleteSecret(unseal(sealed)) };
      return finding ? repairFor(evidence, finding, means) : [];
    }),
    effects: [],
    afterwards: [],
  }));
}

const STILL_FROZEN = "another deployment still freezes the Bundle";
const DELETE_ORPHAN = "Delete the Secret; the journal keeps a copy.";

class FamilyPlanner {
  private deploymentsById: Map<string, DeploymentFacts> | undefined;

  constructor(
    private readonly evidence: FleetEvidence,
    private readonly family: Family,
    /** One forced sync serves every Bundle of a repository. */
    private readonly syncedRepos: Set<string>,
  ) {}

  plan(findings: Finding[], namedIds: Set<string>): Plan {
    const { bundle, ref } = this.family;
    const gated = this.gated(
      findings.map((finding) => repairFor(this.evidence, finding, this.meansFor(finding))),
    );
    const isFrozen = this.freezersLeftBy(gated.filter(({ blocked }) => !blocked)).length > 0;
    const repairs = gated.map((repair) =>
      isFrozen && repair.action === "nudge" ? { ...repair, blocked: STILL_FROZEN } : repair,
    );
    const running = repairs.filter(({ blocked }) => !blocked);
    const redeploys = this.redeploys(running, namedIds);
    const wakes = (repair: Repair): boolean => WAKING.has(repair.action);
    return {
      about: ref,
      repairs: [...repairs, ...redeploys],
      effects:
        bundle && repairs.some(wakes) ? effectsOf(this.family, bundle, this.freezersLeftBy(repairs)) : [],
      afterwards: redeploys.length > 0 ? [] : this.redeployAdvice(running),
      // Waking a Bundle that is still frozen gains nothing, and has newer Fleet empty the values that freeze it.
      closing:
        bundle && running.some(wakes) && !isFrozen ? (): Write[] => writes.wakeBundle(bundle) : undefined,
    };
  }

  private freezersLeftBy(repairs: Repair[]): DeploymentFacts[] {
    if (repairs.length === 0) return [];
    const repaired = new Set(repairs.map(({ object }) => describeRef(object)));
    return this.family.deployments.filter(
      (deployment) => freezes(deployment) && !repaired.has(describeRef(deployment.ref)),
    );
  }

  private meansFor({ object, repair }: Finding): Means {
    const deployment = this.deploymentAt(object);
    // The closing nudge is the whole repair.
    if (repair?.action === "nudge")
      return { summary: "Annotate the Bundle, so that Fleet reconciles it again.", writes: () => [] };
    return deployment
      ? deploymentMeans(deployment, repair?.action)
      : this.bundleMeans(this.family.bundle as BundleFacts, repair?.action);
  }

  private bundleMeans(bundle: BundleFacts, action: string | undefined): Means {
    if (action === "remove-finalizer") {
      return {
        summary: "Remove Fleet's finalizer. An OCI artifact of the Bundle stays in its registry.",
        writes: () => writes.removeFinalizer(bundle),
      };
    }
    const { source } = bundle.values;
    if (source) {
      const summary = `Write the values Secret from ${source === "sibling" ? "its deployments' values" : SOURCE_NAMES[source]}, which the Bundle's hash proves.`;
      return { summary, source, writes: () => writes.restoreBundleValues(bundle) };
    }
    const repo = gitRepoOf(this.evidence.facts, bundle);
    const name = bundle.labels?.[LABEL.repo] ?? "";
    const id = idOf({ ...bundle.ref, name });
    const isUnderWay =
      this.syncedRepos.has(id) || (repo && repo.forceSyncGeneration > (bundle.forceSyncGeneration ?? 0));
    this.syncedRepos.add(id);
    return {
      summary: `Force a sync of GitRepo ${name}, which also redeploys all of its Bundles.`,
      blocked: repo || this.evidence.facts.isDump ? undefined : `GitRepo ${name} was not found`,
      writes: () => (repo && !isUnderWay ? writes.forceSync(repo) : []),
    };
  }

  private gated(repairs: Repair[]): Repair[] {
    const deploymentsOf = (chosen: Repair[]): DeploymentFacts[] =>
      chosen.flatMap(({ object }) => this.deploymentAt(object) ?? []);
    const wanted = deploymentsOf(repairs.filter(({ action }) => action === "regenerate"));
    if (wanted.length === 0) return repairs;
    const restored = deploymentsOf(
      repairs.filter(({ action, blocked }) => !blocked && (action === "restore" || action === "rehash")),
    );
    const holds = regenerationHolds(this.evidence, this.family, wanted, new Set(restored));
    return repairs.map((repair) => {
      const deployment =
        repair.action === "regenerate" && !repair.blocked && this.deploymentAt(repair.object);
      return deployment ? { ...repair, ...holds.get(deployment) } : repair;
    });
  }

  /** For each named deployment, and each whose lost or stale values this run restores. */
  private redeploys(running: Repair[], namedIds: Set<string>): Repair[] {
    if (!this.evidence.settings.allow.has("redeploy")) return [];
    const repairsById = new Map(
      running
        .filter(({ code }) => code !== "options-secret-orphaned")
        .map((repair) => [idOf(repair.object), repair]),
    );
    return this.family.deployments.flatMap((deployment): Repair[] => {
      const repair = repairsById.get(idOf(deployment.ref));
      const isAsked = namedIds.has(idOf(deployment.ref)) || (repair && mayRunWrongValues(repair));
      if (!isAsked || deployment.isRedeployDue || deployment.deletingSince) return [];
      const isProven =
        repair && faultOf(deployment)
          ? repair.action !== "regenerate"
          : deployment.values.proof === "proven" && !faultOf(deployment);
      return [
        {
          object: deployment.ref,
          code: null,
          action: "redeploy",
          summary: "Have the agent install the release again, with the proven values.",
          blocked:
            isProven && deployment.values.proof !== "unpromoted" ? undefined : "its values are not proven",
          last: true,
          basis: basisOfDeployment(deployment),
          writes: () => writes.redeploy(deployment),
        },
      ];
    });
  }

  private redeployAdvice(running: Repair[]): Step[] {
    const [first, ...others] = running.filter(mayRunWrongValues);
    if (!first) return [];
    const note =
      "The running release is not verified: it may have been installed with the wrong values. To install it again:";
    return [
      healStep(
        targetWords(others.length > 0 && this.family.bundle ? this.family.ref : first.object),
        ["redeploy"],
        note,
      ),
    ];
  }

  /** A Secret is found through the deployment of its name. */
  private deploymentAt(object: ObjectRef): DeploymentFacts | undefined {
    this.deploymentsById ??= new Map(
      this.family.deployments.map((deployment) => [idOf(deployment.ref), deployment]),
    );
    return object.kind === "Bundle" ? undefined : this.deploymentsById.get(idOf(object));
  }
}

function mayRunWrongValues({ code }: Repair): boolean {
  return code === "live-values-lost" || code === "live-values-stale";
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
      return { summary: DELETE_ORPHAN, writes: () => writes.deleteSecret(unseal(sealed).secret) };
    case "regenerate":
      return {
        summary:
          "Pause it under a marker ID, so that Fleet renders its values again. An unchanged release is not redeployed.",
        last: true,
        writes: () => writes.regenerate(deployment),
      };
    default: {
      const rehash =
        "Keep the live values, which the deploymentID proves, and make the staged half and the hash fit them.";
      const summary =
        action === "rehash"
          ? rehash
          : `Write the live values from ${SOURCE_NAMES[source]}, which the deploymentID proves.`;
      return { summary, source, writes: () => writes.restoreOptions(deployment) };
    }
  }
}
