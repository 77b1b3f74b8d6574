rules:
  unpinned-uses:
    config:
      policies:
        # GitHub's own actions follow their major version.
        actions/*: ref-pin
        # The placeholder in ci/examples.
        OWNER/*: ref-pin
        "*": hash-pin
