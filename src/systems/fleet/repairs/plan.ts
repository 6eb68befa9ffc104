import type { Finding } from "../../../doctor/finding.ts";
import { lacksPermission, type Plan, type Repair, type Write } from "../../../doctor/repair.ts";
import { unseal } from "../../../doctor/sealed.ts";
import { describeRef, idOf, type ObjectRef } from "../../../kube/objects.ts";
import { SOURCE_NAMES } from "../checks/values.ts";
import type { BundleFacts, DeploymentFacts, Family, GitRepoFacts, ValuesSource } from "../facts.ts";
import { BUNDLE_DEPLOYMENT, LABEL } from "../objects.ts";
import { type FleetEvidence, freezes, gitRepoOf } from "../state.ts";
import { effectsOf } from "./effects.ts";
import { redeployAdvice, redeploysOf } from "./redeploy.ts";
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
  const syncedRepos = new Set<GitRepoFacts>();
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
    private readonly syncedRepos: Set<GitRepoFacts>,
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
    const redeploys = this.evidence.settings.allow.has("redeploy")
      ? redeploysOf(this.family, running, namedIds)
      : [];
    const wakes = (repair: Repair): boolean => WAKING.has(repair.action);
    return {
      about: ref,
      repairs: [...repairs, ...redeploys],
      effects:
        bundle && repairs.some(wakes) ? effectsOf(this.family, bundle, this.freezersLeftBy(repairs)) : [],
      afterwards: redeploys.length > 0 ? [] : redeployAdvice(this.family, running),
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
    const deploymentsOf = (chosen: Repair[]): DeploymentFacts[] =>
      chosen.flatMap(({ object }) => this.deploymentAt(object) ?? []);
    const wanted = deploymentsOf(repairs.filter(({ action }) => action === "regenerate"));
    if (wanted.length === 0) return repairs;
    const restored = deploymentsOf(
      repairs.filter(({ action, blocked }) => !blocked && (action === "restore" || action === "rehash")),
    );
    const holds = regenerationHolds(this.evidence, this.family, wanted, restored);
    return repairs.map((repair) => {
      const deployment =
        repair.action === "regenerate" && !repair.blocked && this.deploymentAt(repair.object);
      return deployment ? { ...repair, ...holds.get(deployment) } : repair;
    });
  }

  /** A Secret is found through the deployment of its name. */
  private deploymentAt(object: ObjectRef): DeploymentFacts | undefined {
    this.deploymentsById ??= new Map(
      this.family.deployments.map((deployment) => [idOf(deployment.ref), deployment]),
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
      return { summary: DELETE_ORPHAN, writes: () => writes.deleteSecret(unseal(sealed).secret) };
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
