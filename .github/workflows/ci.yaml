# Untried: actionlint has checked this file, and it has never run.
name: CI

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    # The tests have only been run as root on Debian 12, and buildah must be allowed to mount.
    container:
      image: rust:1.95-bookworm
      options: --privileged
    steps:
      - uses: actions/checkout@v5
        with:
          # A test installs from this clone, which Cargo cannot do from a shallow one.
          fetch-depth: 0
          persist-credentials: false
      - name: Trust the checkout, which another user owns
        run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - name: Install what cfn-lint needs
        run: apt-get update -qq && apt-get install -y -qq python3-venv
      - uses: mamba-org/setup-micromamba@v2
      - run: .ci/run
