# For pull requests from branches of the same repository.
# Replace OWNER/caveat and REF with a copy of caveat on GitHub, and one of its commits.
name: caveat

on:
  pull_request:
  merge_group:
  push:
    branches: [main] # fills the caches that every pull request starts from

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
      - uses: OWNER/caveat/ci@REF
