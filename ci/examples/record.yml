# Like caveat.yml, with a record of what each test ran, so that far fewer tests are selected.
# Replace OWNER/caveat and REF with a copy of caveat on GitHub, and one of its commits.
name: caveat

on:
  pull_request:
  push:
    branches: [main] # records, for every pull request to start from

permissions: {}

concurrency:
  group: caveat-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  caveat:
    runs-on: ubuntu-latest
    permissions:
      contents: read
      pull-requests: write # the comment
    steps:
      - uses: actions/checkout@v7
        with:
          fetch-depth: ${{ github.event_name == 'pull_request' && 2 || 0 }}
          persist-credentials: false
      - uses: actions/cache/restore@v5
        with:
          path: ${{ runner.temp }}/record
          key: caveat-record-${{ github.sha }}
          restore-keys: caveat-record-
      - id: caveat
        uses: OWNER/caveat/ci@REF
        with:
          record: ${{ runner.temp }}/record

      - name: Record
        id: record
        if: github.event_name == 'push'
        continue-on-error: true
        run: |
          python3 -m venv "$RUNNER_TEMP/venv"
          "$RUNNER_TEMP/venv/bin/pip" install --editable . pytest # what your tests need
          "$CAVEAT" record -o "$RUNNER_TEMP/record" -- "$RUNNER_TEMP/venv/bin/pytest"
        env:
          CAVEAT: ${{ steps.caveat.outputs.binary }}
      - if: steps.record.outcome == 'success'
        uses: actions/cache/save@v5
        with:
          path: ${{ runner.temp }}/record
          key: caveat-record-${{ github.sha }}
