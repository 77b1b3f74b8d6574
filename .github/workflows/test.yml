name: test

on:
  pull_request:
  push:
    branches: [main]

permissions: {}

concurrency:
  group: test-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - run: rustup default 1.95 && rustup component add clippy rustfmt
      - uses: actions/setup-python@v6
        with:
          python-version: |
            3.9
            3.x
            3.11
      # Ubuntu keeps users from making the namespaces that confine a run.
      - run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - run: .ci/run

  # The action as this commit has it, on this commit.
  action:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@v7
        with:
          fetch-depth: 0
          persist-credentials: false
      - id: caveat
        uses: ./ci # zizmor: ignore[self-repository] actionlint checks the action only in this form
        with:
          comment: false
      - run: test -s "$PACKET"
        env:
          PACKET: ${{ steps.caveat.outputs.packet }}
