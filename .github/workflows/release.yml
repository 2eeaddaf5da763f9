name: release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    strategy:
      matrix:
        include:
          # Each name is npm's for the platform.
          - { runner: ubuntu-latest, name: linux-x64, target: x86_64-unknown-linux-musl }
          - { runner: ubuntu-24.04-arm, name: linux-arm64, target: aarch64-unknown-linux-musl }
          - { runner: macos-latest, name: darwin-arm64, target: aarch64-apple-darwin }
          - { runner: macos-latest, name: darwin-x64, target: x86_64-apple-darwin }
          - { runner: windows-latest, name: win32-x64, target: x86_64-pc-windows-msvc, suffix: .exe }
    runs-on: ${{ matrix.runner }}
    defaults:
      run:
        shell: bash
    env:
      BINARY: dsh-gateway${{ matrix.suffix }}
      NAME: ${{ matrix.name }}
      TARGET: ${{ matrix.target }}
      # musl is linked statically by default. macOS has no static libc.
      CARGO_TARGET_X86_64_PC_WINDOWS_MSVC_RUSTFLAGS: -C target-feature=+crt-static
    steps:
      - uses: actions/checkout@v5
      # Its npm goes into the Hana zips.
      - uses: actions/setup-node@v5
        with:
          node-version: 24
          package-manager-cache: false
      - if: runner.os == 'Linux'
        run: |
          sudo apt-get update
          sudo apt-get install -y musl-tools
          echo "CC_${TARGET//-/_}=musl-gcc" >> "$GITHUB_ENV"
      - run: rustup target add "$TARGET"
      - run: cargo test --locked --lib --target "$TARGET"
      - run: cargo build --profile dist --locked --target "$TARGET"
      - name: Pack
        run: |
          mkdir dist
          built=target/$TARGET/dist
          "$built/$BINARY" hana-plugin --out "dist/dsh-hanako-$NAME.zip"
          "$built/$BINARY" hana-plugin --app --out "dist/dsh-gateway-app-$NAME.zip"
          tar czf "dist/dsh-gateway-$NAME.tar.gz" LICENSE README.md README.zh.md -C "$built" "$BINARY"
      - uses: actions/upload-artifact@v5
        with:
          name: ${{ matrix.name }}
          path: dist

  publish:
    if: github.ref_type == 'tag'
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write
      id-token: write
      attestations: write
    steps:
      - uses: actions/checkout@v5
      - uses: actions/download-artifact@v6
        with:
          merge-multiple: true
          path: dist
      - name: Pack for npm, and sum
        run: |
          builds=()
          for archive in dist/dsh-gateway-*.tar.gz; do
            name=$(basename "$archive" .tar.gz)
            mkdir "$name"
            tar xzf "$archive" -C "$name"
            builds+=("${name#dsh-gateway-}=$(echo "$name"/dsh-gateway*)")
          done
          node packaging/npm/pack.js dist "${builds[@]}"
          cd dist
          sha256sum -- *.zip *.tar.gz *.tgz > SHA256SUMS
      - uses: actions/attest-build-provenance@v3
        with:
          subject-checksums: dist/SHA256SUMS
      - run: gh release create "$GITHUB_REF_NAME" --draft -- dist/*
        env:
          GH_TOKEN: ${{ github.token }}
