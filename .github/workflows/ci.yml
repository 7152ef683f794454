name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  test:
    name: Lint, and test on a real EventStoreDB
    runs-on: ubuntu-latest
    timeout-minutes: 40
    env:
      CI: 'true'
      DECKLOG_TEST_REQUIRE_EVENTSTORE: 'true'
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 22
          cache: npm
      - run: sudo apt-get update && sudo apt-get install -y tini bubblewrap socat
      - name: Let the sandbox make user namespaces
        run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - name: Pull the image, so that no test spends its time limit on that
        run: docker compose pull eventstore
      - run: npm ci
      - run: npm run lint
      - run: npx tsc -p tsconfig.json
      - run: npx tsc -p apps/cockpit
      - run: npx prettier --check .
      - name: Test as root, since the containment tests may not be skipped
        run: sudo -E env "PATH=$PATH" npm run test:all

  box:
    name: Smoke-test the box
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 22
          cache: npm
      - run: npm run test:box
