// What a Pod's status and Events say of its containers. The reasons are the kubelet's: pkg/kubelet/kuberuntime,
// pkg/kubelet/images and pkg/kubelet/events in Kubernetes' source.

import { ERRORS } from "#analysis/errors/catalogue.ts";
import { type Explanation, errorNamed, explain } from "#analysis/errors/explain.ts";
import { latest } from "#kube/metadata.ts";
import type { Container, ContainerStatus, Event, Pod } from "./sources.ts";
import type { Trouble } from "./types.ts";

const PULL_REASONS: Set<string> = new Set([
  "ErrImagePull",
  "ImagePullBackOff",
  "InvalidImageName",
  "ErrImageNeverPull",
  "ImageInspectError",
  "RegistryUnavailable",
]);
const REFUSAL_REASONS: Set<string> = new Set([
  "CreateContainerConfigError",
  "CreateContainerError",
  "RunContainerError",
  "StartError",
  "ContainerCannotRun",
]);
/** Any other `@` in an image's name may follow a login. */
const IMAGE = /^[\w./:-]{1,300}(?:@sha256:[\da-f]{64})?$/;

/** Returns what the newest Events with these reasons say, newest first. */
export function explanationsIn(events: Event[], ...reasons: string[]): Explanation[] {
  const timeOf = ({ lastTimestamp, series, eventTime, metadata }: Event): string =>
    latest(lastTimestamp, series?.lastObservedTime, eventTime, metadata.creationTimestamp) ?? "";
  return events
    .filter(({ reason = "" }) => reasons.includes(reason))
    .sort((a, b) => timeOf(b).localeCompare(timeOf(a)))
    .map(({ message }) => explain(message));
}

export function quantityOf(amount: string | number | undefined): string | undefined {
  return /^[\d.]{1,20}[A-Za-z]{0,2}$/.exec(`${amount}`)?.[0];
}

/** The first container that is in trouble. Init containers come first, because the others wait for them. */
export function containerTrouble(pod: Pod, events: Event[]): Trouble | undefined {
  const { spec, status } = pod;
  const all = [
    ...(status.initContainerStatuses ?? []).map((one) => ({ one, isInit: true })),
    ...(status.containerStatuses ?? []).map((one) => ({ one, isInit: false })),
  ];
  for (const { one, isInit } of all.filter(({ one: { ready } }) => !ready)) {
    const container =
      (isInit ? spec.initContainers : spec.containers)?.find(({ name }) => name === one.name) ?? {};
    const trouble = waitingTrouble(pod, one, container, events) ?? endedTrouble(one, container, events);
    if (trouble) return { ...trouble, container: one.name, isInit: isInit || undefined };
  }
  return volumeTrouble(pod, events) ?? probeTrouble(pod, events);
}

function waitingTrouble(
  { spec }: Pod,
  { state }: ContainerStatus,
  { image = "" }: Container,
  events: Event[],
): Trouble | undefined {
  const { reason = "", message } = state?.waiting ?? {};
  const own = explain(message);
  if (PULL_REASONS.has(reason)) {
    // During a back-off, older kubelets give the registry's answer only in an Event.
    const answers = [own, ...explanationsIn(events, "Failed").filter(isAbout(image))];
    const exact = answers.find((one) => errorNamed(one, "image-missing", "image-login"));
    const cause = exact?.errors?.[0]?.name === "image-login" ? "image-login" : "image-missing";
    return {
      ...(exact ?? answers.reduce((a, b) => ((b.reasons?.length ?? 0) > (a.reasons?.length ?? 0) ? b : a))),
      cause: exact ? cause : "image-pull",
      image: IMAGE.exec(image)?.[0] ?? own.errors?.[0]?.parts.image,
      pullSecret: spec.imagePullSecrets?.[0]?.name,
      reason,
    };
  }
  if (!REFUSAL_REASONS.has(reason)) return undefined;
  return isOfConfig(own)
    ? { ...own, cause: "config-missing" }
    : { ...refusalIn(own), cause: "container-refused", reason };
}

const isAbout = (image: string) => (explanation: Explanation) => {
  const pulled = explanation.errors?.[0]?.parts.image;
  return pulled !== undefined && (pulled === image || !image);
};

const isOfConfig = (explanation: Explanation): boolean =>
  errorNamed(explanation, "secret-missing", "configmap-missing", "pod-key-missing") !== undefined;

/** A runtime's error quotes the container's command, so only the errors that are known to be the kubelet's count. */
function refusalIn(explanation: Explanation): Explanation {
  const known = errorNamed(explanation, "runs-as-root", "command-missing");
  const { text } = explanation;
  return known ? { text, errors: [known], reasons: [ERRORS[known.name].words?.({}, "") ?? ""] } : { text };
}

function endedTrouble(status: ContainerStatus, container: Container, events: Event[]): Trouble | undefined {
  const { state, lastState } = status;
  const ended = state?.terminated ?? lastState?.terminated;
  // A container that ends with 0 is done, unless it is meant to keep running and is in a back-off.
  if (!ended || (!ended.exitCode && state?.waiting?.reason !== "CrashLoopBackOff")) return undefined;
  const { exitCode = 0, reason = "", message } = ended;
  const hasRestarted = !state?.terminated || undefined;
  if (reason === "OOMKilled")
    return {
      cause: "out-of-memory",
      exitCode,
      hasRestarted,
      amount: quantityOf(container.resources?.limits?.memory),
    };
  if (REFUSAL_REASONS.has(reason))
    return { ...refusalIn(explain(message)), cause: "container-refused", reason };
  // The kubelet ends a container whose liveness or startup probe fails, and it then exits on that signal.
  const killing = explanationsIn(events, "Unhealthy").find((one) =>
    /^(?:Liveness|Startup)$/.test(probeIn(one) ?? ""),
  );
  if (killing && [0, 137, 143].includes(exitCode)) return { ...killing, cause: "probe", hasRestarted };
  return { cause: "crash", exitCode, hasRestarted, leftNoMessage: !message || undefined };
}

const probeIn = (explanation: Explanation): string | undefined =>
  errorNamed(explanation, "probe")?.parts.probe;

/** Events outlast their cause, so one about a volume counts only while no container has started. */
function volumeTrouble({ status }: Pod, events: Event[]): Trouble | undefined {
  const statuses = [...(status.initContainerStatuses ?? []), ...(status.containerStatuses ?? [])];
  if (status.phase !== "Pending" || statuses.some(({ state }) => state?.running ?? state?.terminated))
    return undefined;
  const failures = explanationsIn(events, "FailedMount", "FailedAttachVolume", "FailedMapVolume");
  const [missing, [newest]] = [failures.find(isOfConfig), failures];
  if (missing) return { ...missing, cause: "config-missing" };
  if (newest) return { ...newest, cause: "mount" };
  const [sandbox] = explanationsIn(events, "FailedCreatePodSandBox");
  return sandbox && { text: sandbox.text, cause: "container-refused", reason: "FailedCreatePodSandBox" };
}

function probeTrouble({ status }: Pod, events: Event[]): Trouble | undefined {
  const running = status.containerStatuses?.find(({ ready, state }) => !ready && state?.running);
  const failure = explanationsIn(events, "Unhealthy").find(probeIn);
  return running && failure && { ...failure, cause: "probe", container: running.name };
}
