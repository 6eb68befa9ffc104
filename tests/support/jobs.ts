import { join } from "node:path";
import { scratchFolder } from "./binary.ts";
import type { ControlPlane } from "./control-plane.ts";
import { collectionPath, load } from "./objects.ts";

const timeNow = () => new Date().toISOString().replace(/\.\d+/, "");
const statusPath = ({ metadata }) =>
  `/apis/batch/v1/namespaces/${metadata.namespace}/jobs/${metadata.name}/status`;

/** As the Job controller does at once, before any Pod runs. */
export async function startJob(cluster: ControlPlane, job) {
  job.status.startTime ??= timeNow();
  const { metadata, status } = job;
  await cluster.call("PATCH", statusPath(job), {
    metadata: { uid: metadata.uid },
    status: { startTime: status.startTime },
  });
}

/** Writes what the kubelet and the Job controller would, once a Job's command has ended. */
export async function finishJob(cluster: ControlPlane, job, failure?: string) {
  const { name, namespace, uid } = job.metadata;
  const now = timeNow();
  const condition = (type: string, reason: string) => ({
    type,
    status: "True",
    reason,
    lastTransitionTime: now,
  });
  const status =
    failure === undefined
      ? {
          succeeded: 1,
          completionTime: now,
          conditions: ["SuccessCriteriaMet", "Complete"].map((type) => condition(type, "CompletionsReached")),
        }
      : {
          failed: 1,
          conditions: ["FailureTarget", "Failed"].map((type) => condition(type, "BackoffLimitExceeded")),
        };
  if (failure !== undefined) {
    const container = { name: "main", image: "none" };
    const account = { apiVersion: "v1", kind: "ServiceAccount", metadata: { name: "default", namespace } };
    await cluster.send("POST", collectionPath(account), account);
    await load(cluster, [
      {
        apiVersion: "v1",
        kind: "Pod",
        metadata: { name: `${name}-${uid.slice(0, 5)}`, namespace, labels: { "job-name": name } },
        spec: { containers: [container], restartPolicy: "Never" },
        status: {
          containerStatuses: [{ ...container, state: { terminated: { exitCode: 1, message: failure } } }],
        },
      },
    ]);
  }
  await cluster.call("PATCH", statusPath(job), {
    metadata: { uid },
    status: { startTime: job.status?.startTime ?? now, ...status },
  });
}

async function filesOf(cluster: ControlPlane, namespace: string, source): Promise<[string, Buffer][]> {
  if (source.projected)
    return (
      await Promise.all(source.projected.sources.map((one) => filesOf(cluster, namespace, one)))
    ).flat();
  const { name, secretName = name, items } = source.secret ?? source.configMap ?? {};
  const response = await cluster.send(
    "GET",
    `/api/v1/namespaces/${namespace}/${source.secret ? "secrets" : "configmaps"}/${secretName}`,
  );
  const { data = {}, binaryData = {} } = secretName && response.ok ? await response.json() : {};
  const read = (key: string) =>
    Buffer.from(data[key] ?? binaryData[key] ?? "", source.secret || key in binaryData ? "base64" : "utf8");
  const keys = items ?? Object.keys({ ...data, ...binaryData }).map((key) => ({ key, path: key }));
  return keys.map(({ key, path }) => [path, read(key)]);
}

/** Writes each volume of a Job's Pod into a folder. The result gives a container's words with those paths in them. */
export async function mountVolumes(cluster: ControlPlane, job) {
  const folders = new Map<string, string>();
  for (const volume of job.spec.template.spec.volumes) {
    const folder = scratchFolder();
    folders.set(volume.name, folder);
    for (const [path, contents] of await filesOf(cluster, job.metadata.namespace, volume))
      await Bun.write(join(folder, path), contents);
  }
  return ({ volumeMounts }) => {
    const paths = new Map(
      volumeMounts.map(({ name, mountPath }) => [mountPath.replace(/\/$/, ""), folders.get(name)]),
    );
    const longestFirst = [...paths.keys()].sort((a, b) => b.length - a.length);
    const pattern = new RegExp(`(?<![\\w/.:])(?:${longestFirst.join("|")})(?![\\w.-])`, "g");
    return (text: string) => text.replace(pattern, (path) => paths.get(path));
  };
}

/** Gives each Job of the namespace to `run` once, until `stop` is called. */
export function runJobs(cluster: ControlPlane, path: string, run: (job) => Promise<unknown>) {
  let isStopped = false;
  const seen = new Set();
  const running = (async () => {
    while (!isStopped) {
      const { items } = await cluster.call("GET", path);
      for (const job of items.filter(({ metadata, spec }) => !seen.has(metadata.uid) && !spec.suspend)) {
        seen.add(job.metadata.uid);
        // The controller may delete a Job at any time.
        await run(job).catch((error) => / 40[49] | 422 /.test(error.message) || console.error(error));
      }
      await Bun.sleep(200);
    }
  })();
  return {
    stop() {
      isStopped = true;
      return running;
    },
  };
}
