name: CI

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-node@v4
        with:
          node-version: 24
      # The runner has conda, which fetches the API server, and Go, which builds krew.
      - run: sudo apt-get update && sudo apt-get install --yes --no-install-recommends prometheus
      - run: .ci/run
