import { defineCauses } from "#analysis/cause.ts";

const OF_WAIT = { canPassByItself: true, holdsBackWait: "always" } as const;

/** These are the causes that only the `wait` command has. */
export const OBSTACLES = defineCauses({
  "other-commit": {
    ...OF_WAIT,
    object: "GitRepo, Bundle or BundleDeployment",
    summary: "The object is not yet at the commit that you are waiting for.",
    cure: "Check that the commit was pushed to the GitRepo's branch. Fleet fetches it at its next poll.",
  },
  "commit-replaced": {
    ...OF_WAIT,
    object: "GitRepo",
    summary: "Fleet has moved on to a commit that does not contain the one that you are waiting for.",
    cure: "Wait for the newer commit, or push yours again on top of it.",
  },
  "too-few-clusters": {
    ...OF_WAIT,
    object: "Bundle",
    summary: "Fewer clusters are targeted than the number that --min-ready asks for.",
    cure: "Check the targets, or give --min-ready a lower number or a percentage.",
  },
});
