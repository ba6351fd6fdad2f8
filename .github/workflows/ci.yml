# This workflow has been checked with actionlint, and has never been run. The app itself has never
# been run on Windows or macOS, so expect those two jobs to find faults.
name: CI

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

defaults:
  run:
    shell: bash

# Each job unsets CI. With it set, the tests that need ../shared/data fail instead of skipping,
# and that folder is not in the repository.
jobs:
  linux:
    runs-on: ubuntu-latest
    timeout-minutes: 90
    container:
      image: python:3.11-bookworm
      options: --privileged --init # bubblewrap makes namespaces, and ended processes need reaping.
    steps:
      - uses: actions/checkout@v4
      - uses: actions/cache@v4
        with:
          path: .cache/models
          key: models-${{ hashFiles('pipeline/tillerman/providers/local/catalogue.py') }}
      - name: All tests and checks
        run: env -u CI .ci/run

  other-systems:
    strategy:
      fail-fast: false
      matrix:
        include:
          - os: macos-latest
            tests: tests
          - os: windows-latest
            tests: tests/pipeline tests/desktop # The end-to-end tests import pty.
    name: ${{ matrix.os }}
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    steps:
      - name: Keep the line ends of the test files
        run: git config --global core.autocrlf false
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - name: Install, and report what works here
        run: python packaging/bootstrap.py run doctor
      - name: Quick tests
        run: env -u CI python packaging/bootstrap.py test --quick ${{ matrix.tests }}
