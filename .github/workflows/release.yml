name: Release

# A tag makes a draft release. Run by hand, this only builds and checks the packages.
on:
  push:
    tags: ['v*']
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  package:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: ubuntu-24.04, target: x86_64-unknown-linux-musl }
          - { os: ubuntu-24.04-arm, target: aarch64-unknown-linux-musl }
          - { os: macos-15-intel, target: x86_64-apple-darwin }
          - { os: macos-15, target: aarch64-apple-darwin }
          - { os: windows-2025, target: x86_64-pc-windows-msvc }
          - { os: windows-11-arm, target: aarch64-pc-windows-msvc }
    runs-on: ${{ matrix.os }}
    timeout-minutes: 90
    env:
      TARGET: ${{ matrix.target }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-node@v5
        with:
          node-version: 22
          package-manager-cache: false
      - name: Check that the tag is the version
        if: github.ref_type == 'tag'
        run: |
          grep -qxF "version = \"${GITHUB_REF_NAME#v}\"" Cargo.toml
          test "v$(node -p 'require("./extension/package.json").version')" = "$GITHUB_REF_NAME"
      - run: |
          rustup toolchain install 1.95.0 --profile minimal --target "$TARGET" --no-self-update
          rustup default 1.95.0
      - name: Compile C against musl
        if: runner.os == 'Linux'
        run: |
          sudo apt-get update -qq
          sudo apt-get install -y -qq musl-tools
          echo "CC_${TARGET//-/_}=musl-gcc" >> "$GITHUB_ENV"
      - name: Need no Visual C++ runtime
        if: runner.os == 'Windows'
        run: echo "RUSTFLAGS=-C target-feature=+crt-static" >> "$GITHUB_ENV"

      - run: node scripts/package.mjs --target "$TARGET"
      - run: node scripts/check-install.mjs --from dist vsix npm archive
      - name: Start on Alpine and on an old glibc
        if: runner.os == 'Linux'
        run: |
          for image in alpine:3 centos:7; do
            docker run --rm -v "$PWD/target/$TARGET/release:/built:ro" "$image" \
              sh -c '/built/pinion --version && /built/pinion-local --help'
          done
      - name: Keep one copy of the launcher, which every platform makes
        if: matrix.target != 'x86_64-unknown-linux-musl'
        run: rm dist/pinion-agent-[0-9]*.tgz
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: dist/*
          if-no-files-found: error

  release:
    if: github.ref_type == 'tag'
    needs: package
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          merge-multiple: true
      - env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          sha256sum pinion-* > SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --draft --verify-tag --generate-notes pinion-* SHA256SUMS
