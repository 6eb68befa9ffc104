# A GitHub Actions workflow that posts Fleet's plan on each pull request.
name: Fleet plan
on: pull_request
permissions:
  contents: read
  pull-requests: write
jobs:
  plan:
    # The runner needs git, gh, kubectl-fleetdoctor, and Fleet's CLI of the release that your cluster runs.
    runs-on: self-hosted
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
          persist-credentials: false
      - name: Plan
        # estate.yaml has your GitRepos, Clusters and ClusterGroups.
        run: >
          kubectl-fleetdoctor preflight . --base "origin/$GITHUB_BASE_REF" --against estate.yaml
          --fail-on warning -o markdown > "$RUNNER_TEMP/plan.md"
      - name: Comment
        if: ${{ !cancelled() }}
        env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.pull_request.number }}
        run: gh pr comment "$NUMBER" --body-file "$RUNNER_TEMP/plan.md" --edit-last --create-if-none
