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
    timeout-minutes: 45
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - run: rustup default 1.95 && rustup component add clippy rustfmt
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
