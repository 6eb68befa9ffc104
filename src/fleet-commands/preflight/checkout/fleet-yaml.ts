// Checks a fleet.yaml for what Fleet passes over in silence.

import { existsSync, readFileSync } from "node:fs";
import { join, posix } from "node:path";
import { legacyHookDecode } from "@exodus/bytes/encoding-lite.js";
import { closest, distance } from "fastest-levenshtein";
import { formatPath } from "#encoding/diff.ts";
import { isMap, type JsonMap } from "#encoding/json.ts";
import { placesIn, yamlProblemIn } from "#encoding/yaml.ts";
import { UserError } from "#support/errors.ts";
import { memoized } from "#support/intern.ts";
import type { Fault } from "../problems.ts";
import { isInside } from "./clone.ts";
import { FLEET_YAML_KEYS, type Keys } from "./fleet-yaml-keys.ts";

/** A fleet.yaml, or the options file of an entry in `bundles`. Both paths start at the checkout's root. */
export type BundleSource = { folder: string; file: string };

/** `uses` are the files and folders that it names. */
export type Checked = { faults: Omit<Fault, "severity">[]; uses: string[] };

type Steps = (string | number)[];
/** `needs` is what must exist, from the Bundle's folder. */
type Reference = { steps: Steps; path: string; needs?: string; effect?: string };

export function checkFleetYaml(root: string, { folder, file }: BundleSource): Checked {
  const text = existsSync(join(root, file)) ? legacyHookDecode(readFileSync(join(root, file))) : "";
  const { documents: [document] = [], problem, suspicion } = yamlProblemIn(text);
  // A file that only Fleet's CLI can read could name any path unseen.
  if (suspicion) throw new UserError(`cannot check ${file}: ${suspicion}`);
  // The CLI stops on it too, but its error is mostly masked.
  if (problem)
    return {
      faults: [{ code: "apply-failed", message: `${file}: ${problem}.`, evidence: { file } }],
      uses: [],
    };
  if (!isMap(document)) return { faults: [], uses: [] };
  // This parses the text again, and most files have nothing to point at.
  const placesOf = memoized(placesIn);
  const fault = (code: Fault["code"], steps: Steps, sentence: string): Checked["faults"][number] => {
    const line = placesOf(text).get(formatPath(steps))?.line;
    return {
      code,
      message: `${file}${line ? `:${line}` : ""}: ${sentence}`,
      evidence: { file, line: line ?? null, key: formatPath(steps) },
    };
  };
  // A key that only holds an anchor is there for the other keys.
  const unknown = unknownKeys(document, FLEET_YAML_KEYS, []).filter(
    ({ steps }) => !placesOf(text).get(formatPath(steps))?.holdsAnchor,
  );
  const references = referencesIn(document);
  const outside = references.find(
    ({ path }) => posix.isAbsolute(path) || !isInside(root, join(root, folder, path)),
  );
  if (outside)
    throw new UserError(
      fault(
        "path-missing",
        outside.steps,
        `${formatPath(outside.steps)} leads out of the checkout, where a job finds nothing`,
      ).message,
    );
  const missing = references.filter(({ needs }) => needs && !existsSync(join(root, folder, needs)));
  return {
    faults: [
      ...unknown.map(({ steps, meant }) =>
        fault(
          "unknown-key",
          steps,
          `Fleet ignores the key ${formatPath(steps)}.${meant ? ` Did you mean ${meant}?` : ""}`,
        ),
      ),
      ...missing.map(({ steps, needs = "", effect }) =>
        fault("path-missing", steps, `${posix.join(folder, needs)} does not exist, so ${effect}.`),
      ),
    ],
    uses: references.map(({ path }) => posix.join(folder, path)),
  };
}

/** Go matches a key in any case. */
function unknownKeys(node: unknown, keys: Keys | null, above: Steps): { steps: Steps; meant?: string }[] {
  if (!keys) return [];
  if (Array.isArray(node)) return node.flatMap((item, index) => unknownKeys(item, keys, [...above, index]));
  return Object.entries(isMap(node) ? node : {}).flatMap(([key, value]) => {
    const known = Object.keys(keys).find((one) => one.toLowerCase() === key.toLowerCase());
    return known
      ? unknownKeys(value, keys[known] ?? null, [...above, key])
      : { steps: [...above, key], meant: meantBy(key, keys) };
  });
}

/** The key may be misspelt, or indented too little or too much. */
function meantBy(key: string, siblings: Keys): string | undefined {
  const holder = Object.keys(siblings).find(
    (one) => ["helm", "rolloutStrategy", "diff"].includes(one) && Object.hasOwn(siblings[one] ?? {}, key),
  );
  if (holder) return `${holder}.${key}`;
  if (Object.hasOwn(FLEET_YAML_KEYS, key)) return `${key} at the top of the file`;
  const nearest = closest(key, Object.keys(siblings));
  return distance(key, nearest) <= Math.max(2, key.length / 3) ? nearest : undefined;
}

function referencesIn(document: JsonMap): Reference[] {
  const targets = ["targetCustomizations", "targets"].flatMap((list) =>
    itemsAt(document, list).map((target, index): [Steps, unknown] => [[list, index], target]),
  );
  const all: [Steps, unknown][] = [[[], document], ...targets];
  const isRemote = (options: unknown): boolean => {
    const repos = itemsAt(options, "helm", "repo");
    return repos.length > 0 ? repos.every(Boolean) : options !== document && isRemote(document);
  };
  return all.flatMap(([above, options]) => {
    const texts = (block: string, field: string): [Steps, string][] =>
      itemsAt(options, block, field).flatMap((item): [Steps, string][] =>
        typeof item === "string" && item ? [[[...above, block, field], item]] : [],
      );
    return [
      ...texts("helm", "valuesFiles").map(([steps, path]) => ({
        steps,
        path,
        needs: path,
        effect: "its values cannot be read",
      })),
      ...texts("kustomize", "dir").map(([steps, path]) => ({
        steps,
        path,
        needs: `${path}/kustomization.yaml`,
        effect: "Fleet does not run Kustomize",
      })),
      ...texts("yaml", "overlays").map(([steps, name]) => ({
        steps,
        path: `overlays/${name}`,
        needs: `overlays/${name}`,
        effect: "Fleet applies no such overlay",
      })),
      // A chart with a scheme or a forced getter is downloaded, unless that names a file.
      ...texts("helm", "chart")
        .map(([steps, path]) => ({
          steps,
          path: path.replace(/^(?:\w+::)?file:\/\/|^file::|^\w+::(?=\/)/, ""),
        }))
        .filter(({ path }) => !isRemote(options) && !/:\/\/|::|@/.test(path)),
    ];
  });
}

/** The values at these keys, with a list's items in its place. Go matches a key in any case, so all spellings count. */
function itemsAt(node: unknown, ...keys: string[]): unknown[] {
  const under = (map: unknown, key: string): unknown[] =>
    Object.entries(isMap(map) ? map : {}).flatMap(([one, value]) =>
      one.toUpperCase() === key.toUpperCase() ? value : [],
    );
  return keys.reduce((maps: unknown[], key) => maps.flatMap((map) => under(map, key)), [node]);
}
