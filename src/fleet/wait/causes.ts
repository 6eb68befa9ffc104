import { defineCauses } from "#analysis/cause.ts";

const OF_WAIT = { canPassByItself: true, holdsBackWait: "always" } as const;

/** These are the causes that only the `wait` command has. */
export const OBSTACLES = defineCauses({
  "other-commit": {
    ...OF_WAIT,
    object: "GitRepo, Bundle or BundleDeployment",
    summary: "It is still at another commit than the one that wait was given.",
    cure: "Check that the commit was pushed to the GitRepo's branch. Fleet takes it up at its next poll.",
  },
  "too-few-clusters": {
    ...OF_WAIT,
    object: "Bundle",
    summary: "Fewer clusters are targeted than the number that --min-ready asks for.",
    cure: "Check the targets, or give --min-ready a lower number or a percentage.",
  },
});
