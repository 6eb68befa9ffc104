// Checks a rendering of the last commit against the agent's list of what runs.

import { because, cannotPass } from "#analysis/errors/explain.ts";
import { groupOf } from "#kube/objects.ts";
import { describeResource } from "#systems/fleet/api/names.ts";
import type { DeployedResource } from "#systems/fleet/api/shapes.ts";
import { cannotTell, type Fault } from "../problems.ts";
import { isHook, keyOfObject } from "./compare.ts";
import type { Objects, Running } from "./types.ts";

/** Gives the key under which `objects` has a listed one. A rendering cannot tell that a custom kind has no namespace. */
function finderIn(objects: Objects): (resource: DeployedResource) => string | undefined {
  const unplaced = new Map(
    [...objects].map(([key, { identity, manifest }]) => [
      keyOfObject({ ...identity, namespace: undefined }, manifest.apiVersion),
      key,
    ]),
  );
  return (resource) => {
    const key = keyOfObject(resource, resource.apiVersion);
    return objects.has(key) ? key : unplaced.get(key);
  };
}

/** What runs: the rendered objects, and those that only the agent's list has. */
export function runningObjects(rendered: Objects, after: Objects, running: Running | undefined): Objects {
  if (!running?.resources) return rendered;
  const [inRendered, inAfter] = [finderIn(rendered), finderIn(after)];
  const listed = new Set(running.resources.map(inRendered));
  // A commit that has not installed has not created its objects either. The list never has hooks.
  const objects: Objects = new Map(
    [...rendered].filter(
      ([key, { manifest }]) => running.isLastCommit || listed.has(key) || isHook(manifest),
    ),
  );
  for (const resource of running.resources.filter((one) => !inRendered(one))) {
    const { apiVersion, kind = "", namespace, name = "" } = resource;
    objects.set(inAfter(resource) ?? keyOfObject(resource, apiVersion), {
      identity: { kind, name, namespace },
      manifest: { apiVersion, kind, metadata: { name, namespace } },
      isUnrendered: true,
    });
  }
  return objects;
}

/** Whether the agent lists the object. Without a list, every object is taken to run. */
export function isListed(
  running: Running | undefined,
  { kind, name }: DeployedResource,
  apiVersion: string,
): boolean {
  const isSame = (one: DeployedResource): boolean =>
    one.kind === kind && one.name === name && groupOf(one.apiVersion ?? "") === groupOf(apiVersion);
  return running?.resources?.some(isSame) ?? true;
}

/** The agent could not install `last`. A commit that leaves the refused object as it is will fail in the same way. */
export function lastingFailure({ error }: Running, last: Objects, after: Objects): Fault | undefined {
  if (!error) return undefined;
  const { kind, name } = error.errors?.[0]?.parts ?? {};
  const [key, refused] =
    [...last].find(([, { identity }]) => identity.kind === kind && identity.name === name) ?? [];
  const why = { reasons: error.reasons };
  if (!key || !refused) {
    const fault = cannotTell("whether this commit cures the last one, which has not installed");
    return { ...fault, message: because(fault.message.slice(0, -1), why) };
  }
  if (!Bun.deepEquals(refused.manifest, after.get(key)?.manifest)) return undefined;
  return {
    code: "still-failing",
    severity: cannotPass(error) ? "error" : "warning",
    message: `${because("The last commit has not installed", why)} This one leaves ${describeResource(refused.identity)} as it is.`,
    evidence: { object: refused.identity },
  };
}
