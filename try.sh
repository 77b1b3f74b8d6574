#!/usr/bin/env bash
# Builds caveat without optimisation, and verifies a change to the sample shop in a temporary folder.
# Needs Rust, a C compiler, git, and Python 3.10 or later with venv. docs/walkthrough.md goes on from here.
set -euo pipefail
cd "$(dirname "$0")"
checkout=$PWD

cargo build --locked --profile try --target-dir target
if [[ ! -x target/try/venv/bin/pytest ]]; then
  python3 -m venv target/try/venv
  target/try/venv/bin/pip install --quiet --disable-pip-version-check pytest
fi
export PATH=$checkout/target/try:$checkout/target/try/venv/bin:$PATH

shop=$(mktemp -d)
trap 'rm -rf "$shop"' EXIT
cp -R fixtures/shop/. "$shop"
cd "$shop"
git init --quiet --initial-branch=main
git add --all
git -c user.name=you -c user.email=you@example.invalid -c commit.gpgsign=false \
  commit --quiet --no-verify --message "Open the shop"
git switch --quiet --create tidy
git apply "$checkout/fixtures/changes/tidy.patch"

for command in "git --no-pager diff" "pytest --quiet" "caveat verify --since main --format text"; do
  printf '\n$ %s\n' "$command"
  $command
done
