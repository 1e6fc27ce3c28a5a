# Holds the reference to the same bytes on each system. The tests compare with literal digests and stored snapshots.
name: digests
on: [push, pull_request]
permissions:
  contents: read
jobs:
  digests:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, ubuntu-24.04-arm, windows-latest, macos-latest]
    runs-on: ${{ matrix.os }}
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v6
      - run: rustup toolchain install 1.95 --profile minimal && rustup default 1.95
      - run: |
          for word in digest pinned stored; do
            .ci/test --locked -p viewproof-device --test webgpu -- "$word"
          done
