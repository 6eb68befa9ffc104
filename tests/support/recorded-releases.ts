import { recording } from "./objects.ts";
import { packed, unpacked } from "./releases.ts";

/** The recordings of both clusters, to be edited. */
export function recordedReleases() {
  const [management, downstream] = ["management", "downstream"].map((side) =>
    recording(`releases/${side}.json`),
  );
  const named = (objects, kind: string, name: string) =>
    objects.find((one) => one.kind === kind && one.metadata.name === name);
  const record = (name: string, revision = 1) =>
    named(downstream, "Secret", `sh.helm.release.v1.${name}.v${revision}`);
  return {
    management,
    downstream,
    record,
    cluster: named(management, "Cluster", "edge-1"),
    deployment: (name: string) => named(management, "BundleDeployment", name),
    configMap: (name: string) => named(downstream, "ConfigMap", name),
    editRecord(name: string, revision: number, edit) {
      const body = unpacked(record(name, revision));
      edit(body);
      record(name, revision).data.release = packed(body);
    },
    remove(isMeant) {
      for (const objects of [management, downstream])
        objects.splice(0, Infinity, ...objects.filter((one) => !isMeant(one)));
    },
  };
}
