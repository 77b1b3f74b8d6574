#!/usr/bin/env bash
# Runs every check. Needs Rust, git, and Python 3.11 or later with venv; the Python tools are
# installed under target/. shellcheck and actionlint run if they are on the PATH.
set -euo pipefail
cd "$(dirname "$0")/.."

tools=$PWD/target/tools
if ! cmp -s ci/requirements.txt "$tools/requirements.txt"; then
  python3 -m venv --clear "$tools"
  "$tools/bin/pip" install --quiet --disable-pip-version-check -r ci/requirements.txt
  cp ci/requirements.txt "$tools/"
fi
export PATH=$tools/bin:$PATH

run() {
  echo "==> $1 ${2-}"
  "$@"
}

skipped=()
run_if_installed() {
  if command -v "$1" >/dev/null; then run "$@"; else skipped+=("$1"); fi
}

# Fixture projects are data. A script is known by its first line, as a hook has no extension.
scripts=()
while IFS= read -r script; do
  scripts+=("$script")
done < <(find . \( -name .git -o -path ./target -o -path ./fixtures \) -prune -o -type f \
  -exec awk 'FNR == 1 && /^#!.*[\/ ](ba)?sh$/ { print FILENAME } { nextfile }' {} +)
workflows=(.github/workflows/*.yml ci/examples/*.yml)

run cargo fmt --check
run ruff check --quiet
run ruff format --check --quiet
run mypy
run zizmor --offline --quiet --strict-collection --config .github/zizmor.yml ci/action.yml "${workflows[@]}"
# It reads ci/action.yml through the workflow that uses it.
run_if_installed actionlint "${workflows[@]}"
run_if_installed shellcheck "${scripts[@]}"
run cargo clippy --locked --all-targets -- --deny warnings
run cargo test --locked

if ((${#skipped[@]})); then
  echo "SKIPPED, as not installed: ${skipped[*]}"
fi
