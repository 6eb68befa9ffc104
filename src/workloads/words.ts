// A walk in words. They name no Pod and no node, so that clusters with the same cause fold into one entry.

import { because, errorNamed, errorNamesIn } from "#analysis/errors/explain.ts";
import { Sensitive } from "#analysis/sensitive.ts";
import { describeRef } from "#kube/objects.ts";
import type { Gap } from "#store/source.ts";
import { NOT_IN_INPUT } from "#store/source.ts";
import type { WorkloadCause } from "./causes.ts";
import type { Trouble, Walk } from "./types.ts";

const containerOf = ({ container, isInit }: Trouble): string =>
  `Its ${isInit ? "init " : ""}container ${container}`;
const imageOf = ({ image }: Trouble): string => (image ? `the image ${image}` : "its image");

const SENTENCES: Record<WorkloadCause, (trouble: Trouble) => string> = {
  "image-missing": (trouble) =>
    `${containerOf(trouble)} cannot pull ${imageOf(trouble)}, because the registry does not have it.`,
  "image-login": (trouble) =>
    `${containerOf(trouble)} cannot pull ${imageOf(trouble)}, because the registry wants a login${trouble.pullSecret ? `, and gets none that it accepts from Secret ${trouble.pullSecret}` : ""}. Some registries say the same of an image that does not exist.`,
  "image-pull": (trouble) =>
    because(`${containerOf(trouble)} cannot pull ${imageOf(trouble)} (${trouble.reason})`, {
      reasons: trouble.reasons?.slice(1),
    }),
  crash: (trouble) =>
    `${containerOf(trouble)} ${trouble.hasRestarted ? "keeps crashing" : "has failed"}, with exit code ${trouble.exitCode}.`,
  "out-of-memory": (trouble) =>
    `${containerOf(trouble)} is killed because it runs out of memory${trouble.amount ? `, at its limit of ${trouble.amount}` : ""}.`,
  "config-missing": (trouble) => because("Its Pod cannot start", trouble),
  "container-refused": (trouble) => because(`Its Pod cannot start (${trouble.reason})`, trouble),
  "account-missing": (trouble) => because("It cannot create a Pod", trouble),
  "pod-refused": (trouble) => because("The API server refuses its Pods", trouble),
  probe: (trouble) =>
    because(
      `${containerOf(trouble)} ${trouble.hasRestarted ? "is restarted again and again" : "runs, but is not ready"}`,
      trouble,
    ),
  mount: (trouble) => because("Its Pod waits for a volume", trouble),
  "claim-pending": describeClaim,
  unschedulable: (trouble) =>
    because("Its Pod cannot be scheduled", trouble) +
    (trouble.amount ? ` The Pod asks for ${trouble.amount}.` : ""),
  "node-not-ready": () => "Its Pod is on a Node that is not ready.",
  "job-failed": ({ reason }) =>
    reason === "DeadlineExceeded"
      ? "It was cut off at its activeDeadlineSeconds."
      : `It has no Pod left, and gives the reason ${reason}.`,
};

function describeClaim(trouble: Trouble): string {
  const { claim, storageClass, reason } = trouble;
  const waits = `Its Pod waits for ${claim ? `the volume claim ${claim}` : "a volume claim"}`;
  if (reason === "NotFound") return `${waits}, which does not exist.`;
  const ofClass =
    storageClass && !errorNamed(trouble, "storage-class-missing")
      ? ` of the StorageClass ${storageClass}`
      : "";
  return because(`${waits}, which gets no volume${ofClass}`, trouble);
}

/** The cause, and the last error in the log, as whole sentences that call the workload "it". */
export function describeCause({ trouble, log }: Walk): string {
  const isTelling = log && (log.reasons?.length || log.masked);
  const ofLog =
    log &&
    (isTelling ? because("Its log ends in an error", log) : "Its log has an error that is not a known one.");
  return [trouble && SENTENCES[trouble.cause](trouble), ofLog].filter(Boolean).join(" ");
}

/** The workload's state, and then its cause. It is empty if the walk has nothing to tell. */
export function describeWalk(walk: Walk): string {
  const { object, state, isDown, hasGivenUp, log } = walk;
  const name = describeRef(object);
  if (state === "missing") return `${name} does not exist.`;
  if (state !== "not-ready") return log ? `${name} runs. ${describeCause(walk)}` : "";
  const ofJob = hasGivenUp ? "has failed" : "has not finished";
  const deadline = hasGivenUp ? ", and its progress deadline has passed" : "";
  const ofOthers = (isDown ? "has no available Pod" : "is not ready") + deadline;
  return `${name} ${/^(?:Job|Pod)$/.test(object.kind) ? ofJob : ofOthers}. ${describeCause(walk)}`.trim();
}

/** For a finding's evidence. */
export function evidenceOf({ object, state, isDown, hasGivenUp, pod, trouble, log }: Walk): object {
  const { errors: _, reasons: __, text: ___, masked: ____, ...fields } = trouble ?? {};
  const errors = errorNamesIn({ errors: [...(trouble?.errors ?? []), ...(log?.errors ?? [])] });
  return { ...object, state, down: isDown, givenUp: hasGivenUp, pod, ...fields, errors };
}

/** What `--show-messages` prints: Kubernetes' own message, and the output of the container. */
export function messagesIn(walks: Walk[], first?: Sensitive<string>): Sensitive<string> | undefined {
  const texts = [first, ...walks.flatMap(({ trouble, log, output }) => [trouble?.text, log?.text, output])];
  const text = texts.flatMap((one) => one?.open() || []).join("\n");
  return text ? new Sensitive(text) : undefined;
}

/** None is essential: a walk only adds the cause to a fault that is known without it. */
export function gapsIn(walks: Walk[], cluster?: string): Gap[] {
  return walks.flatMap(({ unread = [] }) =>
    unread.map(({ what, reason }): Gap => {
      const cause =
        reason === NOT_IN_INPUT ? "omitted" : reason.startsWith("forbidden") ? "forbidden" : "failed";
      return {
        what: cluster && cause !== "omitted" ? `${what} on ${cluster}` : what,
        cause,
        reason,
        essential: false,
      };
    }),
  );
}
