# A version tag gives a draft release with binaries and wheels. Nothing goes to a registry.
# ci/action.sh downloads the archives and SHA256SUMS by these names, once the draft is published.
name: release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions: {}

jobs:
  build:
    strategy:
      matrix:
        include:
          # zig links against an old glibc, whatever the runner's is.
          - runner: ubuntu-latest
            target: x86_64-unknown-linux-gnu
            flags: --zig --compatibility manylinux2014
          - runner: ubuntu-24.04-arm
            target: aarch64-unknown-linux-gnu
            flags: --zig --compatibility manylinux2014
          - runner: macos-15-intel
            target: x86_64-apple-darwin
          - runner: macos-latest
            target: aarch64-apple-darwin
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 45
    permissions:
      contents: read
    defaults:
      run:
        shell: bash
    env:
      TARGET: ${{ matrix.target }}
      FLAGS: ${{ matrix.flags }}
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - name: Install the tools
        run: |
          rustup default 1.95
          python3 -m venv "$RUNNER_TEMP/tools"
          "$RUNNER_TEMP/tools/bin/pip" install --constraint ci/requirements.txt 'maturin[zig]' mcp
      - name: Build the wheel
        run: |
          read -ra flags <<<"$FLAGS"
          PATH=$RUNNER_TEMP/tools/bin:$PATH maturin build --release --target "$TARGET" --out dist "${flags[@]}"
      - name: Install the wheel, try it, and pack its binary
        run: |
          bin=$RUNNER_TEMP/tools/bin
          "$bin/pip" install --no-index dist/*.whl
          ci/check-install.sh --binary "$bin/caveat"
          [[ $GITHUB_REF_TYPE != tag || $("$bin/caveat" --version) == "caveat ${GITHUB_REF_NAME#v}" ]] || {
            echo "the tag is not the version in Cargo.toml" && exit 1
          }
          tar -czf "dist/caveat-$TARGET.tar.gz" -C "$bin" caveat
      - uses: actions/upload-artifact@v7
        with:
          name: ${{ matrix.target }}
          path: dist

  draft:
    if: github.ref_type == 'tag'
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write # the release
    steps:
      - uses: actions/download-artifact@v8
        with:
          merge-multiple: true
      - run: |
          sha256sum -- *.whl *.tar.gz >SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --draft --verify-tag --generate-notes -- *
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
