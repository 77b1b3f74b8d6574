#!/usr/bin/env bash
# Installs caveat in each way that docs/install.md gives, and runs its main job outside the checkout.
#
#   ci/check-install.sh [--dev] [WAY...]    path, archive, git, pip, uv or source; by default all
#   ci/check-install.sh --binary FILE       only run the main job, with a caveat that is installed
#
# --dev builds with the dev profile, which is minutes faster. All ways share CARGO_TARGET_DIR.
# `git` sees only what is committed. maturin, mcp, pytest and uv come from ci/test.sh, or from the PATH.
set -euo pipefail

checkout=$(cd "$(dirname "$0")/.." && pwd)
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$checkout/target}
export PATH=$checkout/target/tools/bin:$PATH
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

main_job() (
  cd "$(mktemp -d "$scratch/project.XXXXXX")"
  git init --quiet
  echo 'def rate(): return 1' >tax.py
  printf 'import tax\ndef test_rate(): assert tax.rate()\n' >test_tax.py
  git add .
  git -c user.name=test -c user.email=test@example.invalid commit --quiet --message base
  echo 'def rate(): return 2' >tax.py
  "$1" packet tax.py --base HEAD -o ../packet.yaml
  grep --quiet 'consumer: test_tax.py' ../packet.yaml
  "$1" check ../packet.yaml >/dev/null
  "$1" tests --since HEAD 2>/dev/null | grep '^test_tax.py' >/dev/null
  "$1" record 2>/dev/null
  "$1" verify --since HEAD --format json 2>/dev/null | grep '"basis": "observed"' >/dev/null
  # pytest is in another environment, so the plugin must find its binary without the PATH.
  if [[ -x ${1%/*}/python ]]; then
    packages=$("${1%/*}/python" -c 'import sysconfig; print(sysconfig.get_path("purelib"))')
    PYTHONPATH=$packages pytest --caveat-since HEAD | grep '^caveat: left out 0 of 1' >/dev/null
  fi
  python3 - "$1" <<'PYTHON'
import asyncio, sys
from mcp import Client, StdioServerParameters

async def main():
    async with Client(StdioServerParameters(command=sys.argv[1], args=["mcp"])) as client:
        assert "test_tax.py" in (await client.call_tool("tests", {"since": "HEAD"})).content[0].text

asyncio.run(main())
PYTHON
  "$1" hook install 2>/dev/null
  test -x .git/hooks/pre-push
)

cargo_install() {
  cargo install --quiet --locked --profile "$profile" --root "$prefix" "$@"
}

build_wheel() {
  (cd "$checkout" && maturin build --quiet --profile "$profile" --out "$scratch/wheels")
}

# Leaves the binary in $prefix/bin.
install_by() {
  case $1 in
    path) cargo_install --path "$checkout" ;;
    archive)
      cargo package --quiet --locked --no-verify --allow-dirty --manifest-path "$checkout/Cargo.toml"
      id=$(cargo pkgid --manifest-path "$checkout/Cargo.toml")
      # With the archive's old times, cargo would take an earlier build for this one.
      tar -xmzf "$CARGO_TARGET_DIR/package/caveat-${id##*[#@]}.crate"
      cargo_install --path caveat-*
      ;;
    git) cargo_install --git "file://$checkout" --rev "$(git -C "$checkout" rev-parse HEAD)" ;;
    pip)
      build_wheel
      python3 -m venv "$prefix"
      "$prefix/bin/pip" install --quiet --disable-pip-version-check --no-index wheels/*.whl
      ;;
    uv)
      build_wheel
      UV_TOOL_DIR=$prefix/tools UV_TOOL_BIN_DIR=$prefix/bin \
        uv tool install --quiet --no-cache --no-index --python python3 wheels/*.whl
      ;;
    source)
      python3 -m venv "$prefix"
      MATURIN_PEP517_ARGS="--profile $profile" \
        "$prefix/bin/pip" install --quiet --disable-pip-version-check "$checkout"
      ;;
    *) echo "unknown way: $1" >&2 && exit 2 ;;
  esac
}

profile=release
case ${1-} in
  --binary)
    main_job "$2"
    exit
    ;;
  --dev) profile=dev && shift ;;
esac
(($#)) || set -- path archive git pip uv source

cd "$scratch"
for way in "$@"; do
  prefix=$scratch/$way
  install_by "$way"
  main_job "$prefix/bin/caveat"
  echo "$way: installed, and the main job ran"
done
