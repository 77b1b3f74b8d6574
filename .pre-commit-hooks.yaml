- id: caveat
  name: caveat
  description: Says what a push can reach, and never stops it. Builds caveat if the PATH has none.
  entry: hooks/build-and-run
  language: script
  stages: [pre-push]
  pass_filenames: false
  always_run: true
  verbose: true
  minimum_pre_commit_version: 3.2.0

- id: caveat-system
  name: caveat
  description: Says what a push can reach, and never stops it. Uses the caveat on the PATH.
  entry: hooks/pre-push
  language: script
  stages: [pre-push]
  pass_filenames: false
  always_run: true
  verbose: true
  minimum_pre_commit_version: 3.2.0
