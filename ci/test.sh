#!/usr/bin/env bash
# Runs every check. Needs Rust, git, Python 3.11 or later and shellcheck; the Python tools that
# the tests drive are installed under target/.
set -euo pipefail
cd "$(dirname "$0")/.."

tools=$PWD/target/tools
if ! cmp -s ci/requirements.txt "$tools/requirements.txt"; then
  python3 -m venv --clear "$tools"
  "$tools/bin/pip" install --quiet --disable-pip-version-check -r ci/requirements.txt
  cp ci/requirements.txt "$tools/"
fi
export PATH=$tools/bin:$PATH

cargo fmt --check
cargo clippy --locked --all-targets -- --deny warnings
cargo test --locked
