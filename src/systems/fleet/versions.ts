// Which release of Fleet does what. No other file compares versions.
import { distinctBy } from "#support/collections.ts";

export type Behaviour = {
  /** The fields of the options that a deploymentID covers, and their order: model/options-hash.ts. */
  optionsLayout: "0.10" | "0.11" | "0.13" | "0.15" | "0.16";
  /** `fleet apply` moves a Bundle's values into a Secret. */
  storesValuesInSecret: boolean;
  /** Values templates can call getHostByName. */
  hasHostLookup: boolean;
  /** `clusterName` also matches Rancher's display name. */
  matchesDisplayName: boolean;
  /** Only the last targets, one for each restriction, select clusters. The others are customizations. */
  splitsTargets: boolean;
  /** A cluster that is in no ClusterGroup can be in a manual partition. */
  partitionsUngrouped: boolean;
  /** A customization's list entry replaces the one that names the same thing, and is not appended. */
  mergesLists: boolean;
  /** The agent has Helm 4, whose server-side apply fails on a field that another manager has changed. */
  appliesServerSide: boolean;
  /** An entry of `comparePatches` with `op: ignore` takes its name for a regular expression too. */
  ignoresByPattern: boolean;
  /** `fleet apply` fills in `overwrites` for the objects that move out of a deleted Bundle. */
  fillsOverwrites: boolean;
  /** The agent's clean-up recognises a release that is not named exactly as its deployment. */
  knowsRenamedReleases: boolean;
  /** Without `helmRepoURLRegex`, a GitRepo's job sends its chart login to no server, instead of to every one. */
  needsLoginPattern: boolean;
  /** `fleet apply` refuses `imageScans` unless it is given `--imagescan-enabled`. */
  hasImageScanFlag: boolean;
};

const OLDEST: Behaviour = {
  optionsLayout: "0.10",
  storesValuesInSecret: false,
  hasHostLookup: true,
  matchesDisplayName: false,
  splitsTargets: false,
  partitionsUngrouped: false,
  mergesLists: false,
  appliesServerSide: false,
  ignoresByPattern: false,
  fillsOverwrites: false,
  knowsRenamedReleases: false,
  needsLoginPattern: false,
  hasImageScanFlag: false,
};

/**
 * What each release changed, oldest first. The row of an x.y.0 holds for all later releases. That of a patch
 * release is a backport, and holds only for its own line.
 */
const CHANGES: Record<string, Partial<Behaviour>> = {
  "0.10.0": {},
  "0.10.11": { storesValuesInSecret: true },
  "0.11.0": { optionsLayout: "0.11" },
  "0.11.6": { storesValuesInSecret: true },
  "0.12.0": {},
  "0.12.1": { storesValuesInSecret: true },
  "0.12.15": { needsLoginPattern: true },
  "0.12.19": { hasHostLookup: false },
  "0.13.0": { optionsLayout: "0.13", storesValuesInSecret: true, partitionsUngrouped: true },
  "0.13.7": { matchesDisplayName: true },
  "0.13.11": { needsLoginPattern: true },
  "0.13.15": { hasHostLookup: false },
  "0.14.0": {},
  "0.14.2": { matchesDisplayName: true },
  "0.14.6": { needsLoginPattern: true },
  "0.14.10": { hasHostLookup: false },
  "0.15.0": {
    optionsLayout: "0.15",
    matchesDisplayName: true,
    appliesServerSide: true,
    ignoresByPattern: true,
    fillsOverwrites: true,
    hasImageScanFlag: true,
  },
  "0.15.2": { needsLoginPattern: true },
  "0.15.6": { hasHostLookup: false, knowsRenamedReleases: true },
  "0.16.0": { optionsLayout: "0.16", splitsTargets: true, mergesLists: true, needsLoginPattern: true },
  "0.16.1": { hasHostLookup: false, knowsRenamedReleases: true },
};

const RELEASES: string[] = Object.keys(CHANGES);
const lineOf = (version: string): string => version.replace(/\.\d+$/, "");
const isAtLeast = (version: string, other: string): boolean => Bun.semver.order(version, other) >= 0;

function behaviourOf(version: string): Behaviour {
  const earlier = RELEASES.filter((release) => isAtLeast(version, release));
  // A line that is newer than the table is taken to behave like its last row.
  const line = lineOf(earlier.at(-1) ?? version);
  const rows = earlier.filter((release) => release.endsWith(".0") || lineOf(release) === line);
  return Object.assign({}, OLDEST, ...rows.map((release) => CHANGES[release]));
}

/** The release that runs, by the controller's image tag. Where that names none, it could be any. */
export class FleetVersion {
  private static readonly byTag: Map<string | undefined, FleetVersion> = new Map();
  /** Its line is in the table, so its hashes are known to be computed as we do. */
  readonly isKnown: boolean;
  /** Newest first. */
  private readonly behaviours: Behaviour[];

  private constructor(tag: string = "") {
    const version = /^v?(\d{1,9}\.\d{1,9}\.\d{1,9})/.exec(tag)?.[1];
    this.isKnown = version !== undefined && Object.hasOwn(CHANGES, `${lineOf(version)}.0`);
    this.behaviours = (version ? [version] : RELEASES.toReversed()).map(behaviourOf);
  }

  static of(tag: string | undefined): FleetVersion {
    return FleetVersion.byTag.getOrInsertComputed(tag, () => new FleetVersion(tag));
  }

  /** Undefined where that depends on the release, and the release is not known. */
  does(behaviour: Exclude<keyof Behaviour, "optionsLayout">): boolean | undefined {
    const [newest, ...others] = this.behaviours.map((one) => one[behaviour]);
    return others.every((other) => other === newest) ? newest : undefined;
  }

  /** One for each combination of these that may hold, newest first. */
  possible<Key extends keyof Behaviour>(...keys: Key[]): [Pick<Behaviour, Key>, ...Pick<Behaviour, Key>[]] {
    return distinctBy(this.behaviours, (one) => keys.map((key) => one[key]).join()) as [Behaviour];
  }
}
