name: Tests

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  tests:
    runs-on: ubuntu-latest
    container: python:3.11-bookworm
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v7
      - uses: mamba-org/setup-micromamba@v3
        with:
          init-shell: none
      - run: git config --global --add safe.directory "$PWD"
      - run: make install && .venv/bin/rirbench data fetch
      - run: bash .ci/run
