// Snapshot files keep the facts under the names of format version 1, whatever the code calls them.
import type { Analyzer } from "#analysis/analyzer.ts";
import type { JsonMap } from "#encoding/json.ts";
import type { FleetFacts, GitRepoFacts } from "./types.ts";

type Names = { groups: string; sensitive: string };
const IN_CODE: Names = { groups: "groups", sensitive: "sensitive" };
const IN_FILE: Names = { groups: "families", sensitive: "sealed" };

function renamed(from: Names, to: Names, { [from.groups]: groups, ...facts }: JsonMap): JsonMap {
  const holder = ({ [from.sensitive]: contents, ...rest }: JsonMap): JsonMap => ({
    ...rest,
    [to.sensitive]: contents,
  });
  const owner = (object: JsonMap): JsonMap => ({ ...object, values: holder(object.values as JsonMap) });
  const group = ({ bundle, deployments, ...rest }: JsonMap): JsonMap => ({
    ...rest,
    bundle: bundle && owner(bundle as JsonMap),
    deployments: (deployments as JsonMap[]).map(owner),
  });
  const [gitRepos, straySecrets] = [facts.gitRepos, facts.straySecrets].map((all) =>
    (all as JsonMap[]).map(holder),
  );
  return { ...facts, [to.groups]: (groups as JsonMap[]).map(group), gitRepos, straySecrets };
}

/** Version 1 kept only the time of a failing poll. */
function migrated({
  pollingFailsSince: since,
  ...repo
}: GitRepoFacts & { pollingFailsSince?: string }): GitRepoFacts {
  return since === undefined ? repo : { ...repo, pollFailure: { since } };
}

export const STORED: Analyzer<FleetFacts>["stored"] = {
  save: (facts: FleetFacts): unknown => renamed(IN_CODE, IN_FILE, facts),
  load(stored: unknown): FleetFacts {
    const facts = renamed(IN_FILE, IN_CODE, stored as JsonMap) as FleetFacts;
    return { ...facts, gitRepos: facts.gitRepos.map(migrated) };
  },
  addedInVersion2: ["the conditions of Fleet's objects", "unready and modified resources"],
};
