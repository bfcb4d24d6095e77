name: Lowest versions

on:
  pull_request:
    paths: [pyproject.toml, tools/lowest-versions, .github/workflows/lowest.yml]
  push:
    branches: [main]
  schedule:
    - cron: "43 3 * * 1"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  lowest:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: "3.11"
      - run: tools/lowest-versions "$RUNNER_TEMP/lowest"
        env:
          UV_TORCH_BACKEND: cpu
