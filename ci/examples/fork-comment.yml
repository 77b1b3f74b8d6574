# For pull requests from forks, part 2 of 2: comment. It runs only from the default branch.
# Replace OWNER/caveat and REF as in fork-analyse.yml.
name: caveat comment

# The job checks nothing out, and only reads the artifact as data.
on: # zizmor: ignore[dangerous-triggers]
  workflow_run:
    workflows: [caveat analysis]
    types: [completed]

permissions: {}

jobs:
  comment:
    if: github.event.workflow_run.event == 'pull_request' && github.event.workflow_run.conclusion != 'cancelled'
    runs-on: ubuntu-latest # as in fork-analyse.yml, so that a caveat which it built is restored
    permissions:
      actions: read # the artifact
      pull-requests: write # the comment
    steps:
      # Without a packet, an earlier comment is changed to say that there is no report.
      - uses: actions/download-artifact@v8
        continue-on-error: true
        with:
          name: caveat-packet
          path: ${{ runner.temp }}/untrusted
          run-id: ${{ github.event.workflow_run.id }}
          github-token: ${{ github.token }}
      - uses: OWNER/caveat/ci@REF
        with:
          post: ${{ runner.temp }}/untrusted/packet.json
