import { operator } from "./binary.ts";
import { eventually } from "./wait.ts";

/** `heal --watch` from the compiled binary, with its log and its endpoints. */
export function startWatcher(kubeconfig: string, ...flags: string[]) {
  const user = operator(kubeconfig);
  const started = user.start("heal", "--watch", "-o", "json", "--metrics-address=127.0.0.1:0", ...flags);
  const log = (message: string) =>
    started.output.stderr
      .split("\n")
      .slice(0, -1)
      .map((line) => JSON.parse(line))
      .filter((line) => line.message === message);
  const get = (path: string) => fetch(`http://127.0.0.1:${log("watching")[0].metricsPort}${path}`);
  return {
    ...started,
    user,
    log,
    get,
    metrics: async () => (await get("/metrics")).text(),
    untilSynced: () => eventually(() => log("synced").length > 0, "the watcher has synced"),
    [Symbol.dispose]: () => started.child.kill("SIGKILL"),
  };
}
