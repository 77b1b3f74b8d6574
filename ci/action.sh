#!/usr/bin/env bash
# The steps of action.yml. Inputs arrive as variables, so none is ever read as shell code.
set -euo pipefail

sources=$(cd "$(dirname "$0")/.." && pwd)
home=$RUNNER_TEMP/caveat
binary=$home/bin/caveat

# A cache key. The runner's copy of an action has no .git, and hashFiles sees only the workspace.
version() {
  local hash
  cd "$sources"
  hash=$({
    find Cargo.toml Cargo.lock build.rs src hooks -type f | LC_ALL=C sort |
      git hash-object --no-filters --stdin-paths
    # A job in a container can have another libc than the runner that ImageOS names.
    ldd --version 2>&1 || true
  } | git hash-object --stdin)
  echo "id=${ImageOS:-$RUNNER_OS}-$RUNNER_ARCH-$hash" >>"$GITHUB_OUTPUT"
}

# A caveat that needs no build: the one on the PATH, or else the release's.
obtain() {
  local installed
  mkdir -p "$home/bin"
  if installed=$(command -v caveat) && [[ $installed == /* ]] && works "$installed"; then
    [[ $installed -ef $binary ]] || ln -sf "$installed" "$binary"
    echo "caveat: using $installed"
  elif ! download; then
    return 0
  fi
  echo "found=true" >>"$GITHUB_OUTPUT"
}

download() {
  local target release archive folder expected
  case $RUNNER_OS-$RUNNER_ARCH in
    Linux-X64) target=x86_64-unknown-linux-gnu ;;
    Linux-ARM64) target=aarch64-unknown-linux-gnu ;;
    macOS-X64) target=x86_64-apple-darwin ;;
    macOS-ARM64) target=aarch64-apple-darwin ;;
    *) no_binary "none is made for $RUNNER_OS on $RUNNER_ARCH" || return ;;
  esac
  [[ -n ${ACTION_REPOSITORY-} ]] || no_binary "this action is a local copy" || return
  release=$GITHUB_SERVER_URL/$ACTION_REPOSITORY/releases/download/v$(declared version)
  archive=caveat-$target.tar.gz
  folder=$(mktemp -d "$home/download.XXXXXX") || return
  { get "$release/SHA256SUMS" "$folder/sums" && get "$release/$archive" "$folder/$archive"; } ||
    no_binary "$release cannot be had" || return
  expected=$(awk -v name="$archive" '$2 == name { print $1 }' "$folder/sums")
  [[ -n $expected && $(sha256 <"$folder/$archive") == "$expected "* ]] ||
    no_binary "$archive does not match the release's checksum" || return
  { tar -xzf "$folder/$archive" -C "$folder" caveat && works "$folder/caveat"; } ||
    no_binary "$archive does not run here" || return
  mv -f "$folder/caveat" "$binary" && echo "caveat: using $release/$archive"
}

no_binary() {
  echo "caveat: no prebuilt binary, as $1"
  return 1
}

get() {
  curl --fail --silent --show-error --location --retry 2 --max-time 60 --output "$2" --url "$1"
}

sha256() {
  if command -v sha256sum >/dev/null; then sha256sum; else shasum -a 256; fi
}

# Another program may have the name, and a binary may be for another libc.
works() {
  [[ $("$1" --version 2>/dev/null) == "caveat "* ]] && "$1" ci github --help >/dev/null 2>&1
}

declared() {
  sed -n "s/^$1 = \"\(.*\)\".*/\1/p" "$sources/Cargo.toml"
}

build() {
  local needed
  # Away from the project, whose rust-toolchain.toml and .cargo/ are not for this build.
  cd "$RUNNER_TEMP"
  needed=$(declared rust-version)
  if command -v rustup >/dev/null; then
    rustup toolchain install "$needed" --profile minimal --no-self-update
    export RUSTUP_TOOLCHAIN=$needed
  fi
  cargo install --locked --force --profile quick --path "$sources" \
    --root "$home" --target-dir "$home/build"
}

report() {
  local flags=("--comment-author=$INPUT_COMMENT_AUTHOR")
  [[ -x $binary ]] || give_up "caveat could not be built; the log of that step says why"
  echo "binary=$binary" >>"$GITHUB_OUTPUT"
  cd -- "$INPUT_WORKING_DIRECTORY" 2>/dev/null || give_up "working-directory is not a folder"
  case $INPUT_VERIFY in
    true) flags+=(--verify) ;;
    false) ;;
    *) give_up "the input verify must be true or false" ;;
  esac
  case $INPUT_COMMENT in
    true) ;;
    when-needed) flags+=(--comment-when-needed) ;;
    false) flags+=(--no-comment) ;;
    *) give_up "the input comment must be true, when-needed or false" ;;
  esac
  [[ -z $INPUT_BASE ]] || flags+=("--base=$INPUT_BASE")
  [[ -z ${INPUT_RECORD-} ]] || flags+=("--record=$INPUT_RECORD")
  [[ -z $INPUT_POST ]] || flags+=("--post=$INPUT_POST")
  if [[ $INPUT_PATHS =~ [^[:space:]] ]]; then
    printf '%s\n' "$INPUT_PATHS" >"$home/paths"
    flags+=("--paths-from=$home/paths")
  fi
  CAVEAT_CACHE_DIR=$home/facts "$binary" ci github "${flags[@]}" ||
    give_up "caveat ended with status $?; the log says why"
}

give_up() {
  echo "::warning title=caveat%3A no report::$1"
  printf '### caveat · No report\n\nNothing was examined: %s.\n' "$1" >>"$GITHUB_STEP_SUMMARY"
  # An empty list would have the job run no test.
  [[ -n $INPUT_POST ]] || echo "tests=." >>"$GITHUB_OUTPUT"
  exit 0
}

case $1 in
  version) version ;;
  obtain) obtain ;;
  build) build ;;
  report) report ;;
  *) echo "usage: action.sh version|obtain|build|report" >&2 && exit 2 ;;
esac
