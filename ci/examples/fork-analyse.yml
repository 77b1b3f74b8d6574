# For pull requests from forks, part 1 of 2: analyse with a read-only token.
# Replace OWNER/caveat and REF with a copy of caveat on GitHub, and one of its commits.
name: caveat analysis # fork-comment.yml waits for this name

on:
  pull_request:
  push:
    branches: [main] # fills the caches for every pull request, and for fork-comment.yml, which cannot

permissions: {}

concurrency:
  group: caveat-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  analyse:
    runs-on: ubuntu-latest
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@v7
        with:
          fetch-depth: ${{ github.event_name == 'pull_request' && 2 || 0 }}
          persist-credentials: false
      - uses: OWNER/caveat/ci@REF
        with:
          comment: false
