import type { JsonMap } from "#encoding/json.ts";
import type { KubeClient } from "#kube/client.ts";
import { FIELD_MANAGER } from "#kube/metadata.ts";
import type { KubeObject } from "#kube/objects.ts";
import { collectionPath, objectPath, withParameters } from "#kube/paths.ts";
import { creatable } from "./journal/change.ts";
import { NUDGE_ANNOTATION, type Patch, type Write } from "./write.ts";

/** Sends writes. Each is refused by the server if its object has changed since it was read. */
export class Writer {
  constructor(
    readonly client: KubeClient,
    /** The server validates each write, and stores nothing. */
    private readonly isDryRun: boolean = false,
  ) {}

  send(write: Write): Promise<KubeObject> {
    const { resource, object } = write;
    const dryRun = this.isDryRun ? "All" : undefined;
    const parameters = { fieldManager: FIELD_MANAGER, dryRun };
    if (write.verb === "create") {
      const path = withParameters(collectionPath(resource, object.metadata.namespace), parameters);
      return this.client.write({ method: "POST", path, body: creatable(resource, object) });
    }
    const { uid, resourceVersion } = object.metadata;
    if (!resourceVersion) throw new Error("refusing a write without a resourceVersion");
    const path = objectPath(resource, object.metadata);
    if (write.verb !== "patch") {
      const body = { preconditions: { uid, resourceVersion }, dryRun: dryRun && [dryRun] };
      return this.client.write({ method: "DELETE", path, body });
    }
    return this.client.write({
      method: "PATCH",
      path: withParameters(write.subresource ? `${path}/${write.subresource}` : path, parameters),
      body: this.withVersion(write, resourceVersion),
    });
  }

  private withVersion({ patch, nudge }: Patch, resourceVersion: string): JsonMap {
    const metadata = patch.metadata as { annotations?: JsonMap } | undefined;
    const time = new Date(this.client.transport.serverTime()).toISOString();
    const annotations = nudge
      ? { ...metadata?.annotations, [NUDGE_ANNOTATION]: `${nudge} ${time}` }
      : metadata?.annotations;
    return { ...patch, metadata: { ...metadata, annotations, resourceVersion } };
  }
}
