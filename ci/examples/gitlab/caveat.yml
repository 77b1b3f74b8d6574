# Include this in .gitlab-ci.yml, and set CAVEAT_URL to a git URL of caveat. With an image that has
# caveat on its PATH, nothing is built.
caveat:
  image: rust:1.95
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
    # GitLab shows what is new against the default branch's report, which is empty here.
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
  allow_failure: true
  variables:
    GIT_DEPTH: 0
  cache:
    key: caveat
    paths: [.cache/caveat]
  script:
    - export PATH="$PATH:$PWD/.cache/caveat/bin" CAVEAT_CACHE_DIR="$PWD/.cache/caveat"
    - mkdir -p .cache/caveat && echo '*' > .cache/caveat/.gitignore
    - command -v caveat || cargo install --locked --profile quick --root .cache/caveat --git "$CAVEAT_URL"
    # A pipeline for merged results has the target's tip in its commit.
    - base="${CI_MERGE_REQUEST_TARGET_BRANCH_SHA:-${CI_MERGE_REQUEST_DIFF_BASE_SHA:-HEAD}}"
    - caveat packet --since "$base" --format text
    - caveat packet --since "$base" --format gitlab -o gl-code-quality-report.json
  artifacts:
    reports:
      codequality: gl-code-quality-report.json
