// What an upgrade does to each object.

import { createTwoFilesPatch } from "diff";
import type { Difference } from "#encoding/diff.ts";
import { differences } from "#encoding/diff.ts";
import { isMap } from "#encoding/json.ts";
import { formatYaml } from "#encoding/yaml.ts";
import { groupOf } from "#kube/objects.ts";
import { describeResource } from "#systems/fleet/api/names.ts";
import type { Options } from "#systems/fleet/api/shapes.ts";
import { idOfObject, placed } from "../overlaps.ts";
import type { Identity } from "../resources.ts";
import type { ObjectChange, Transition } from "../types.ts";
import type { Manifest, Objects } from "./types.ts";

const HOOK = "helm.sh/hook";
const CONTAINER_LISTS: string[] = ["initContainers", "containers"];

/** These say which version an object is of, or make its Pods restart when another object changes. */
const OF_VERSION =
  /\b(?:labels|annotations)(?:\.(?:chart|version)|\["(?:helm\.sh\/chart|app\.kubernetes\.io\/version|checksum\/[^"]*)"\])$/;

export const isHook = ({ metadata }: Manifest): boolean => Boolean(metadata.annotations?.[HOOK]);

export function keyOfObject(identity: Partial<Identity>, apiVersion: string = ""): string {
  return `${idOfObject(identity)} ${groupOf(apiVersion)}`;
}

/** Helm runs a test hook only for `helm test`. */
export function objectsOf(manifests: Manifest[], options: Options): Objects {
  const installed = manifests.filter(({ metadata }) => !metadata.annotations?.[HOOK]?.startsWith("test"));
  return new Map(
    installed.map((manifest) => {
      const { kind = "", apiVersion = "", metadata } = manifest;
      const identity = placed(
        { kind, name: String(metadata.name), namespace: metadata.namespace || undefined },
        options,
      );
      return [keyOfObject(identity, apiVersion), { identity, manifest }];
    }),
  );
}

/** `again` is a second rendering of `after`. `keepsAll` is for an uninstall with `keepResources`. */
export type Sides = { before: Objects; after: Objects; again?: Objects; keepsAll?: boolean };

export function objectChanges(
  { before, after, again, keepsAll }: Sides,
  showsValues: boolean,
): ObjectChange[] {
  return [...new Set([...before.keys(), ...after.keys()])].sort().flatMap((id): ObjectChange | [] => {
    const [from, to] = [before.get(id)?.manifest, after.get(id)?.manifest];
    const { identity, manifest } = after.get(id) ?? before.get(id) ?? {};
    const fields = pathsBetween(from, to);
    if (!identity || !manifest) return [];
    // Helm deletes no hook with its release.
    if (to ? before.get(id)?.isUnrendered || Bun.deepEquals(from, to) : isHook(manifest)) return [];
    const randomPaths = pathsBetween(to, again?.get(id)?.manifest).map(({ path }) => path);
    const paths = fields.map(({ path }) => path).filter((path) => !randomPaths.includes(path));
    return {
      ...identity,
      apiVersion: manifest.apiVersion ?? "",
      change: changeOf(from, to, keepsAll),
      isHook: isHook(manifest) || undefined,
      onlyVersionChanges: areOfVersion([...paths, ...randomPaths]),
      paths,
      randomPaths,
      images: imageChanges(from, to ?? from),
      ...(showsValues && { fields, diff: unifiedDiff(describeResource(identity), from, to) }),
    };
  });
}

function areOfVersion(paths: string[]): true | undefined {
  return (paths.length > 0 && paths.every((path) => OF_VERSION.test(path))) || undefined;
}

function pathsBetween(from: Manifest | undefined, to: Manifest | undefined): Difference[] {
  return from && to ? differences(from, to) : [];
}

function changeOf(
  from: Manifest | undefined,
  to: Manifest | undefined,
  keepsAll?: boolean,
): ObjectChange["change"] {
  if (to) return from ? "update" : "create";
  return keepsAll || from?.metadata.annotations?.["helm.sh/resource-policy"] === "keep" ? "keep" : "delete";
}

function unifiedDiff(name: string, ...sides: (Manifest | undefined)[]): string {
  const [from = "", to = ""] = sides.map((side) => side && formatYaml(side));
  const patch = createTwoFilesPatch(name, name, from, to);
  return patch.slice(patch.indexOf("---"));
}

function imageChanges(from: Manifest | undefined, to: Manifest | undefined): Transition[] {
  const [before, after] = [new Map(imagesIn(from)), new Map(imagesIn(to))];
  return [...new Set([...before.keys(), ...after.keys()])]
    .map((name) => ({ name, from: before.get(name) ?? null, to: after.get(name) ?? null }))
    .filter((image) => image.from !== image.to);
}

/** By container, wherever the object has a Pod's spec. */
function imagesIn(node: unknown): [string, string][] {
  return Object.entries(isMap(node) ? node : {}).flatMap(([key, child]) =>
    CONTAINER_LISTS.includes(key) && Array.isArray(child)
      ? child
          .filter(isMap)
          .flatMap(({ name, image }): [string, string][] =>
            typeof image === "string" ? [[String(name), image]] : [],
          )
      : imagesIn(child),
  );
}
