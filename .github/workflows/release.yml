name: Release

on:
  push: { tags: ["v*"] }

permissions: { contents: read }

jobs:
  build:
    strategy:
      matrix:
        os: [ubuntu-latest, ubuntu-24.04-arm, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    defaults:
      run: { shell: bash }
    steps:
      - uses: actions/checkout@v4
        with: { persist-credentials: false }
      - name: Check that the tag is the version
        run: test "v$(cargo pkgid --package failfirst | sed 's/.*[#@]//')" = "$GITHUB_REF_NAME"
      # On Linux it builds against an old libc, so the archive takes its binary from the wheel.
      - uses: PyO3/maturin-action@v1
        with: { args: --release --locked --out wheels, manylinux: "2_28" }
      - uses: actions/setup-python@v5
        with: { python-version: "3.13" }
      - run: bash action/archive wheels/*.whl "failfirst-$RUNNER_OS-$RUNNER_ARCH.tar.gz"
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.os }}
          path: |
            wheels/*.whl
            failfirst-*.tar.gz

  publish:
    needs: build
    runs-on: ubuntu-latest
    environment: release
    permissions: { contents: write, id-token: write }
    steps:
      - uses: actions/checkout@v4
        with: { persist-credentials: false }
      - uses: actions/download-artifact@v4
        with: { path: target/dist, merge-multiple: true }
      - run: gh release create "$GITHUB_REF_NAME" --notes-file CHANGELOG.md target/dist/*.tar.gz target/dist/wheels/*
        env: { GH_TOKEN: "${{ github.token }}" }
      - uses: pypa/gh-action-pypi-publish@release/v1
        with: { packages-dir: target/dist/wheels }
      - run: cargo publish --locked --workspace
        env: { CARGO_REGISTRY_TOKEN: "${{ secrets.CARGO_REGISTRY_TOKEN }}" }
