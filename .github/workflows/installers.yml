name: Tests and installers

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  tests:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - name: Run the tests that need no outside data
        # With CI set, the tests that read ../shared would fail without it.
        run: env -u CI scripts/test

  linux:
    needs: tests
    runs-on: ubuntu-latest
    # It has glibc 2.34, the oldest that PySide6's wheels allow. A bundle needs its builder's glibc.
    container: almalinux:9
    timeout-minutes: 30
    steps:
      - name: Install Python, dpkg and Qt's system libraries
        run: |
          dnf install -y epel-release
          dnf install -y binutils dbus-libs dpkg findutils fontconfig git-core glib2 \
            libglvnd-egl libglvnd-glx libwayland-client libwayland-cursor libX11-xcb \
            libxkbcommon-x11 python3.12 xcb-util xcb-util-cursor xcb-util-image \
            xcb-util-keysyms xcb-util-renderutil xcb-util-wm
      - uses: actions/checkout@v6
      - name: Build and smoke-test
        run: scripts/build-installer
      - uses: actions/upload-artifact@v7
        with:
          name: linux
          path: dist/
          if-no-files-found: error

  windows-and-macos:
    needs: tests
    strategy:
      fail-fast: false
      matrix:
        system: [windows-latest, macos-latest]
    runs-on: ${{ matrix.system }}
    timeout-minutes: 30
    env:
      PYTHON: python
    steps:
      - name: Keep the scripts' line ends
        run: git config --global core.autocrlf false
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - name: Install NSIS
        if: runner.os == 'Windows'
        run: choco install nsis --yes --no-progress
      - name: Build and smoke-test
        run: scripts/build-installer
      - uses: actions/upload-artifact@v7
        with:
          name: ${{ matrix.system }}
          path: dist/
          if-no-files-found: error
