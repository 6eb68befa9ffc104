// Stalls before the Bundles: a commit, an edit or a forced sync of a GitRepo or HelmOp does not reach them.

import { because, cannotPass, type Explanation, errorNamesIn } from "#analysis/errors/explain.ts";
import { withAge } from "#analysis/finding.ts";
import { hasWaited } from "#analysis/grace.ts";
import type { Step } from "#analysis/step.ts";
import { patchStep, showMessagesStep } from "#analysis/step.ts";
import { latest } from "#kube/metadata.ts";
import { idOf } from "#kube/objects.ts";
import type { Address } from "#store/source.ts";
import { addressOf } from "#store/source.ts";
import { formatAge, SECOND } from "#support/duration.ts";
import { describeWalk } from "#workloads/words.ts";
import { LABEL } from "../../api/labels.ts";
import { GIT_REPO, HELM_OP } from "../../api/resources.ts";
import { leaseInputs } from "../../facts/inputs.ts";
import { bundlesByOrigin, controllerOf, type FleetEvidence } from "../../facts/state.ts";
import type { BundleFacts, FleetFacts, GitRepoFacts, OriginFacts } from "../../facts/types.ts";
import { ANY_SECRETS, BUNDLES, GIT_REPOS, HELM_OPS } from "../../sources/management.ts";
import { controllerSteps } from "../cures/controllers.ts";
import { mainCureOf, originErrorSteps } from "../cures/errors.ts";
import { jobPodSteps, jobTroubleSteps, syncing } from "../cures/repositories.ts";
import { fleetTarget } from "../cures/settings.ts";
import { STALL_CAUSES } from "./causes.ts";
import { type Root, type Stall, withWalk } from "./root.ts";

/** `behind` are the Bundles that it holds up; by default all. */
type Reason = Omit<Root, "object" | "inputs"> & { behind?: BundleFacts[]; inputs?: Address[] };
type Reasons = (Reason | false | undefined)[];

/** Fleet adds up to a tenth to each interval, and a poll may take as long as Git's timeout. */
const POLLING_JITTER = 1.1;
const POLL_TIMEOUT_MS: number = 30 * SECOND;

export function originStalls(evidence: FleetEvidence): Stall[] {
  const { gitRepos, helmOps } = evidence.facts;
  const bundlesOf = bundlesByOrigin(evidence.facts);
  const stallsOf = (origin: OriginFacts, ownCauses: (bundles: BundleFacts[]) => Reasons): Stall[] => {
    const { ref, commit, missingSecrets = [] } = origin as Partial<GitRepoFacts> & OriginFacts;
    const bundles = bundlesOf(origin);
    // A Bundle that will not go makes every apply fail, and has a finding of its own.
    if (origin.isPaused || origin.deletingSince || bundles.some(({ deletingSince }) => deletingSince))
      return [];
    const causes = [
      notAccepted(evidence, origin),
      pollFailure(evidence, origin),
      noController(evidence, origin),
      ...ownCauses(bundles),
    ];
    return causes.flatMap((found) => {
      if (!found) return [];
      const { behind = bundles, details, inputs: own = [], ...cause } = found;
      const inputs = [
        ...own,
        addressOf(ref.kind === GIT_REPO.kind ? GIT_REPOS : HELM_OPS, ref),
        ...behind.map((bundle) => addressOf(BUNDLES, bundle.ref)),
        ...missingSecrets.map((name) => addressOf(ANY_SECRETS, { namespace: ref.namespace, name })),
        ...leaseInputs(origin),
      ];
      return {
        root: { object: ref, inputs, details: { commit, ...details }, ...cause },
        waiting: behind.map((bundle) => bundle.ref),
      };
    });
  };
  return [
    ...gitRepos.flatMap((repo) =>
      stallsOf(repo, (bundles) => [
        ...commitCauses(evidence, repo, bundles),
        pollingStopped(evidence, repo),
        lostWebhook(evidence, repo),
      ]),
    ),
    ...helmOps.flatMap((helmOp) =>
      stallsOf(helmOp, () => [noBundle(evidence, helmOp), pendingEdit(evidence, helmOp)]),
    ),
  ];
}

/** Adds what we have seen for ourselves: Git answers a login that is missing like one that is wrong. */
function withMissingSecrets(
  { missingSecrets = [] }: OriginFacts,
  { reasons = [], ...rest }: Explanation = {},
): Explanation {
  return {
    reasons: [...new Set([...missingSecrets.map((name) => `Secret ${name} is missing`), ...reasons])],
    ...rest,
  };
}

/** Where the error names no cure, the address or the way to it is the likeliest fault. */
function fetchSteps(facts: FleetFacts, origin: OriginFacts, explanation: Explanation): Step[] {
  const { ref } = origin;
  const exact = originErrorSteps({ facts, origin, isChart: ref.kind === HELM_OP.kind }, explanation);
  const edit: Step = {
    note: "If the server is up, and Fleet's controller can reach it, correct the address:",
    kubectl: ["edit", fleetTarget(ref)],
  };
  return exact.length > 0 ? exact : [edit, showMessagesStep(ref)];
}

function lostWebhook({ facts }: FleetEvidence, repo: GitRepoFacts): Reason | undefined {
  const { ref, webhook, commit } = repo;
  if (!webhook) return undefined;
  const sync = syncing(facts, repo, "Have Fleet look again");
  const poll = { spec: { disablePolling: false, pollingInterval: "10m" } };
  return {
    ...sync,
    cause: STALL_CAUSES["webhook-lost"],
    message: `A webhook announced commit ${webhook.commit.slice(0, 8)}, and Fleet has stayed at ${commit?.slice(0, 8)}. Polling is off.`,
    since: webhook.since,
    isRetried: false,
    progress: webhook.commit,
    details: { webhookCommit: webhook.commit },
    next: [
      ...sync.next,
      patchStep(
        fleetTarget(ref),
        poll,
        "To keep it from happening again, upgrade Fleet to v0.15.3, or have it poll too:",
      ),
    ],
  };
}

function notAccepted({ facts }: FleetEvidence, origin: OriginFacts): Reason | undefined {
  const { ref, refusal } = origin;
  if (!refusal) return undefined;
  const explanation = withMissingSecrets(origin, refusal);
  return {
    cause: STALL_CAUSES["not-accepted"],
    message: because(
      `Fleet does not accept the ${ref.kind}, and so rolls out nothing new from it`,
      explanation,
    ),
    since: refusal.since,
    isPermanent: Boolean(refusal.isPermanent || origin.missingSecrets?.length),
    explanation,
    isRetried: true,
    next: fetchSteps(facts, origin, explanation),
  };
}

function pollFailure(evidence: FleetEvidence, origin: OriginFacts): Reason | undefined {
  const { ref, pollFailure: failure, polledAt = "" } = origin;
  if (!failure) return undefined;
  const explanation = withMissingSecrets(origin, failure);
  // A message that differs at every poll, as a connection reset's does, moves the condition's time along.
  const isReworded = polledAt !== "" && (failure.since ?? "") >= polledAt;
  const isGit = ref.kind === GIT_REPO.kind;
  return {
    cause: isGit ? STALL_CAUSES["git-unreachable"] : STALL_CAUSES["chart-repo-unreachable"],
    message: because(
      `Fleet cannot poll the repository, so it sees no new ${isGit ? "commit" : "chart"}`,
      explanation,
    ),
    since: isReworded && !hasWaited(evidence, failure.since) ? undefined : failure.since,
    isPermanent: Boolean(origin.missingSecrets?.length),
    explanation,
    isRetried: true,
    next: fetchSteps(evidence.facts, origin, explanation),
  };
}

/** A Lease that is missing proves nothing here: these controllers are optional, and older ones name it otherwise. */
function noController({ facts, now }: FleetEvidence, origin: OriginFacts): Reason | undefined {
  const { ref, lease } = origin;
  if (lease?.state !== "present" || controllerOf(origin, now) !== "dead") return undefined;
  return withWalk<Reason>(
    {
      cause: STALL_CAUSES["no-controller"],
      about: { kind: "Lease", ...lease.name, name: lease.name?.name ?? "" },
      message: `No controller is running for ${ref.kind}s: its Lease is not being renewed.`,
      since: lease.renewedAt,
      details: { leaseRenewedAt: lease.renewedAt },
      next: controllerSteps(facts, origin),
    },
    lease.controller,
  );
}

function noBundle({ facts }: FleetEvidence, helmOp: OriginFacts): Reason | undefined {
  const { ref, changedAt } = helmOp;
  const hasBundle = facts.groups.some(({ key, state }) => key === idOf(ref) && state !== "absent");
  if (hasBundle || !facts.isComplete || (facts.isDump && facts.groups.length === 0)) return undefined;
  return {
    cause: STALL_CAUSES["helmop-not-reconciled"],
    message: "Fleet has made no Bundle for the HelmOp, and reports no error.",
    since: changedAt,
    next: controllerSteps(facts, helmOp),
  };
}

function pendingEdit({ facts }: FleetEvidence, helmOp: OriginFacts): Reason | undefined {
  const { pendingEdits = [], changedAt } = helmOp;
  if (pendingEdits.length === 0) return undefined;
  return {
    cause: STALL_CAUSES["helmop-not-reconciled"],
    message: `The HelmOp has changed, and Fleet has not passed that on to its Bundle: ${pendingEdits.join(", ")}.`,
    since: changedAt,
    details: { fields: pendingEdits },
    next: controllerSteps(facts, helmOp),
  };
}

function pollingStopped({ facts, now }: FleetEvidence, repo: GitRepoFacts): Reason | undefined {
  const { polledAt, pollingIntervalMs = 0 } = repo;
  const dueAt = Date.parse(polledAt ?? "") + pollingIntervalMs * POLLING_JITTER + POLL_TIMEOUT_MS;
  if (!(now > dueAt)) return undefined;
  return {
    cause: STALL_CAUSES["polling-stopped"],
    ...withAge(
      `Fleet should poll the repository every ${formatAge(pollingIntervalMs)}, and last did `,
      now - Date.parse(polledAt ?? ""),
      " ago, so new commits go unseen.",
    ),
    since: new Date(dueAt).toISOString(),
    progress: polledAt,
    details: { polledAt },
    next: controllerSteps(facts, repo),
  };
}

/** Gives what the causes that are about the GitRepo's job have in common. `words` end the sentence about the job. */
function jobReason(
  facts: FleetFacts,
  repo: GitRepoFacts,
  bundles: BundleFacts[],
): Omit<Reason, "cause" | "message"> & { words: string } {
  const { jobStatus, hasFailedJob, jobFailure, job, missingSecrets = [] } = repo;
  // Fleet copies the job's last words into the condition. Where it has none, the log may have them.
  const failure = errorNamesIn(jobFailure) ? jobFailure : (job?.log ?? jobFailure);
  const explanation = withMissingSecrets(repo, hasFailedJob ? failure : undefined);
  // A job that merely exits with an error has said all in that error.
  const walks = job?.trouble && job.trouble.cause !== "crash" ? [{ ...job, log: undefined }] : [];
  const idle =
    jobStatus === "Current" ? "its job was never made, or is still running" : "its job has not finished";
  const next = [
    ...jobPodSteps(repo, "If the job has a Pod, its events say what holds it up:"),
    ...(walks.length > 0 ? [] : controllerSteps(facts, repo)),
  ];
  return {
    words: [
      because(hasFailedJob ? "its job has failed" : idle, explanation),
      ...walks.map(describeWalk),
    ].join(" "),
    walks,
    since: bundles.reduce(
      (time, bundle) => latest(time, bundle.changedAt),
      latest(repo.changedAt, repo.repairedAt, repo.jobChangedAt),
    ),
    progress: bundles
      .map(({ labels, forceSyncGeneration }) => `${labels?.[LABEL.commit]} ${forceSyncGeneration}`)
      .join(),
    isPermanent: jobStatus === "Failed",
    explanation,
    // Fleet makes no job while a Secret is missing, and some releases do not try again.
    ...(hasFailedJob || missingSecrets.length > 0 ? failedJobCure(facts, repo, explanation) : { next }),
  };
}

function commitCauses({ facts }: FleetEvidence, repo: GitRepoFacts, bundles: BundleFacts[]): Reasons {
  const { commit, polledCommit, jobStatus, hasFailedJob } = repo;
  const editedAt = latest(repo.changedAt, repo.repairedAt);
  const controller = controllerSteps(facts, repo);
  const { words: job, ...ofJob } = jobReason(facts, repo, bundles);
  const unsynced = bundles.filter(
    ({ forceSyncGeneration = 0 }) => forceSyncGeneration < repo.forceSyncGeneration,
  );
  const outdated = bundles.filter(({ labels }) => commit && (labels?.[LABEL.commit] ?? commit) !== commit);
  return [
    repo.startedSyncGeneration !== repo.forceSyncGeneration && {
      cause: STALL_CAUSES["force-sync-unapplied"],
      message: "A forced sync was asked for, and Fleet has not started it.",
      since: editedAt,
      progress: `${repo.startedSyncGeneration}`,
      next: controller,
    },
    !repo.isObserved && {
      cause: STALL_CAUSES["gitrepo-not-reconciled"],
      message: "The GitRepo has changed, and Fleet has not acted on the change.",
      since: editedAt,
      progress: commit,
      next: controller,
    },
    (outdated.length > 0 || hasFailedJob || (jobStatus === "InProgress" && unsynced.length === 0)) && {
      ...ofJob,
      cause: STALL_CAUSES["commit-not-applied"],
      message: `Commit ${commit?.slice(0, 8) ?? "(unknown)"} has not reached the Bundles: ${job}`,
      behind: outdated,
    },
    unsynced.length > 0 && {
      ...ofJob,
      cause: STALL_CAUSES["force-sync-unapplied"],
      message: `A forced sync has not reached the Bundles: ${job}`,
      behind: unsynced,
    },
    Boolean(polledCommit && polledCommit !== commit) && {
      cause: STALL_CAUSES["commit-not-applied"],
      message: because(
        `Fleet has seen commit ${polledCommit?.slice(0, 8)}, and started no job for it`,
        withMissingSecrets(repo),
      ),
      progress: commit,
      details: { polledCommit },
      next: controller,
    },
  ];
}

function failedJobCure(
  facts: FleetFacts,
  repo: GitRepoFacts,
  explanation: Explanation,
): Pick<Reason, "next" | "repair" | "inputs" | "isRetried"> {
  const { errors = [], masked } = explanation;
  const isChart = errors.some(({ parts }) => parts.folder ?? parts.chart);
  const exact = originErrorSteps({ facts, origin: repo, isChart }, explanation);
  const ofPod = repo.job?.trouble?.cause === "crash" ? [] : jobTroubleSteps(repo);
  const look = masked ? [showMessagesStep(repo.ref)] : [];
  // The change that cures these starts a job by itself.
  if (exact.length > 0 && (mainCureOf(explanation).needsCommit || cannotPass(explanation)))
    return { isRetried: false, next: [...exact, ...look] };
  const goal =
    exact.length + ofPod.length > 0
      ? "Then run the job again, unless that change has started one"
      : "If the error is in the repository's files, correct them, and the commit starts a new job. If a server was down and is back, run the job again";
  const sync = syncing(facts, repo, goal);
  return { ...sync, isRetried: false, next: [...exact, ...ofPod, ...sync.next, ...look] };
}
