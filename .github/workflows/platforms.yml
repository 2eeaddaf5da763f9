name: platforms

on:
  push:
    branches: [main]
  pull_request:
  schedule:
    - cron: "17 3 * * 1"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  rehearse:
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-latest, macos-latest, windows-latest]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 45
    defaults:
      run:
        shell: bash
    env:
      # A change is tried with the locked release, and the weekly run with what people install.
      RELEASE: ${{ (github.event_name == 'schedule' || github.event_name == 'workflow_dispatch') && 'latest' || '' }}
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-node@v5
        with:
          node-version: 24
          package-manager-cache: false
      - name: Let dsh's sandbox run
        if: runner.os == 'Linux'
        run: |
          sudo apt-get update
          sudo apt-get install -y bubblewrap
          sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      - run: cargo test --locked --lib
      - name: Rehearse
        run: |
          locked=$(node -p 'require("./patches/dsh-runtime/package.json").dependencies["@deepseek-ai/dsh"]')
          cargo run --locked -- rehearse --dsh-version "${RELEASE:-$locked}"

  audit:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - run: cargo install --locked cargo-audit
      - run: cargo audit
      - name: The dsh that we install
        run: npm audit --audit-level=high --prefix patches/dsh-runtime
