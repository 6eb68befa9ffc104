// Verifying releases, beside one `helm get values` for each.
import pLimit from "p-limit";
import { fromBase64, sha256, toBase64 } from "#encoding/digest.ts";
import { ControlPlane } from "../../tests/support/control-plane.ts";
import { load } from "../../tests/support/objects.ts";
import { kubeconfigOf, recordOf, saved, uidOf } from "../../tests/support/releases.ts";
import { BINARY } from "../compile.ts";
import { BUNDLES, checkIn, clusterName, nameOf, revisionOf, type Slot, seed } from "./estate.ts";
import { interleaved, measure, report, type Sample } from "./measure.ts";

const SMALL = 20;
const LARGE = 200;
/** Eight clusters at a time, and eight requests to each. */
const CONCURRENCY = 64;

/** About 100 KB of manifest, which packs as well as a real one does. */
const MANIFEST: string = Array.from(
  { length: 500 },
  (_, index) =>
    `---\napiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: part-${index}\n  labels:\n    app.kubernetes.io/managed-by: Helm\n    app.kubernetes.io/part-of: shop\ndata:\n  digest: ${sha256(`${index}`).slice(0, 16)}\n`,
).join("");

export function recordFor(slot: Slot): ReturnType<typeof recordOf> {
  const { name } = nameOf(slot);
  const namespace = clusterName(slot.cluster);
  const metadata = { name, version: "1.0.0", annotations: { "fleet.cattle.io/bundle-id": name } };
  const chart = {
    metadata,
    templates: [{ name: "templates/all.yaml", data: toBase64(MANIFEST.slice(0, 80_000)) }],
  };
  const values = fromBase64(revisionOf(slot, 0).data.values ?? "").toString();
  return recordOf(name, values, { namespace, version: 1, chart, manifest: MANIFEST });
}

function slotsOf(clusters: number): Slot[] {
  return Array.from({ length: clusters * BUNDLES }, (_, index) => ({
    cluster: Math.floor(index / BUNDLES),
    bundle: index % BUNDLES,
  }));
}

export async function benchDownstream(): Promise<void> {
  const [edge, small, large] = [new ControlPlane(), new ControlPlane(), new ControlPlane()];
  try {
    await Promise.all([edge, small, large].map((server) => server.start()));
    await pLimit(8).map(slotsOf(LARGE), (slot) => load(edge, [recordFor(slot)]));
    const contexts = Object.fromEntries(
      Array.from({ length: LARGE }, (_, index) => [clusterName(index), { on: edge }]),
    );
    const envOf = async (management: ControlPlane, clusters: number): Promise<Record<string, string>> => {
      await seed(management, clusters, await uidOf(edge));
      await checkIn(management);
      return {
        KUBECONFIG: saved(kubeconfigOf({ management: { on: management }, ...contexts })),
        HOME: management.folder,
      };
    };
    const [few, many] = [await envOf(small, SMALL), await envOf(large, LARGE)];
    const command = [BINARY, "diagnose", "--downstream", "-o", "json"];
    for (const env of [few, many])
      report(
        "releases",
        JSON.stringify(JSON.parse(Bun.spawnSync(command, { env }).stdout.toString()).summary.releases),
      );
    await interleaved(5, {
      [`diagnose --downstream, ${SMALL} clusters`]: () => measure([command], few),
      [`diagnose --downstream, ${LARGE} clusters`]: () => measure([command], many),
    });
    await interleaved(1, {
      [`helm get values, ${SMALL} clusters`]: () =>
        askHelm({ KUBECONFIG: edge.kubeconfig, HOME: edge.folder }),
    });
  } finally {
    await Promise.all([edge, small, large].map((server) => server.stop()));
  }
}

async function askHelm(env: Record<string, string>): Promise<Sample> {
  const startedAt = performance.now();
  const samples = await pLimit(CONCURRENCY).map(slotsOf(SMALL), (slot) =>
    measure(
      [["helm", "get", "values", nameOf(slot).name, "-n", clusterName(slot.cluster), "-o", "json"]],
      env,
    ),
  );
  return {
    seconds: (performance.now() - startedAt) / 1000,
    megabytes: Math.max(...samples.map(({ megabytes }) => megabytes)),
  };
}
