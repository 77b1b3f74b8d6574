#!/usr/bin/env bash
# The steps of action.yml. Inputs arrive as variables, so none is ever read as shell code.
set -euo pipefail

sources=$(cd "$(dirname "$0")/.." && pwd)
home=$RUNNER_TEMP/caveat

# A cache key. The runner's copy of an action has no .git, and hashFiles sees only the workspace.
version() {
  local hash
  cd "$sources"
  hash=$(find Cargo.toml Cargo.lock build.rs src hooks -type f | LC_ALL=C sort |
    git hash-object --no-filters --stdin-paths | git hash-object --stdin)
  echo "id=${ImageOS:-$RUNNER_OS}-$RUNNER_ARCH-$hash" >>"$GITHUB_OUTPUT"
}

build() {
  local needed
  # Away from the project, whose rust-toolchain.toml and .cargo/ are not for this build.
  cd "$RUNNER_TEMP"
  needed=$(sed -n 's/^rust-version = "\(.*\)"/\1/p' "$sources/Cargo.toml")
  if command -v rustup >/dev/null; then
    rustup toolchain install "$needed" --profile minimal --no-self-update
    export RUSTUP_TOOLCHAIN=$needed
  fi
  cargo install --locked --force --path "$sources" --root "$home" --target-dir "$home/build"
}

report() {
  local flags=("--comment-author=$INPUT_COMMENT_AUTHOR")
  [[ -x $home/bin/caveat ]] || give_up "caveat could not be built; the log of that step says why"
  cd -- "$INPUT_WORKING_DIRECTORY" 2>/dev/null || give_up "working-directory is not a folder"
  case $INPUT_VERIFY in
    true) flags+=(--verify) ;;
    false) ;;
    *) give_up "the input verify must be true or false" ;;
  esac
  case $INPUT_COMMENT in
    true) ;;
    false) flags+=(--no-comment) ;;
    *) give_up "the input comment must be true or false" ;;
  esac
  [[ -z $INPUT_BASE ]] || flags+=("--base=$INPUT_BASE")
  [[ -z $INPUT_POST ]] || flags+=("--post=$INPUT_POST")
  if [[ $INPUT_PATHS =~ [^[:space:]] ]]; then
    printf '%s\n' "$INPUT_PATHS" >"$home/paths"
    flags+=("--paths-from=$home/paths")
  fi
  CAVEAT_CACHE_DIR=$home/facts "$home/bin/caveat" ci github "${flags[@]}" ||
    give_up "caveat ended with status $?; the log says why"
}

give_up() {
  echo "::warning title=caveat%3A no report::$1"
  printf '### caveat · No report\n\nNothing was examined: %s.\n' "$1" >>"$GITHUB_STEP_SUMMARY"
  exit 0
}

case $1 in
  version) version ;;
  build) build ;;
  report) report ;;
  *) echo "usage: action.sh version|build|report" >&2 && exit 2 ;;
esac
