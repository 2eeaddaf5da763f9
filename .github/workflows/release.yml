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
          # An older Ubuntu, so that the binary runs on an older glibc.
          - { runner: ubuntu-22.04, name: linux-x64 }
          - { runner: macos-latest, name: macos-arm64 }
          - { runner: windows-latest, name: windows-x64, suffix: .exe }
    runs-on: ${{ matrix.runner }}
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      # Its npm goes into the Hana zip.
      - uses: actions/setup-node@v4
        with:
          node-version: 24
      - run: cargo test --locked --lib
      - run: cargo build --profile dist --locked
      - name: Pack
        env:
          BINARY: dsh-gateway${{ matrix.suffix }}
          NAME: ${{ matrix.name }}
        run: |
          mkdir dist
          "target/dist/$BINARY" hana-plugin --out "dist/dsh-hanako-$NAME.zip"
          tar czf "dist/dsh-gateway-$NAME.tar.gz" LICENSE README.md -C target/dist "$BINARY"
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.name }}
          path: dist

  publish:
    if: github.ref_type == 'tag'
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - run: |
          sha256sum -- *.zip *.tar.gz > SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --draft --repo "$GITHUB_REPOSITORY" -- *
        env:
          GH_TOKEN: ${{ github.token }}
