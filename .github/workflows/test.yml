name: Test

on:
  push: { branches: [main] }
  pull_request:

permissions: { contents: read }

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v4
        with: { fetch-depth: 0, filter: "blob:none", persist-credentials: false }
      - uses: ./
        with:
          run: cargo test --locked --workspace
