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
      - run: sudo apt-get update && sudo apt-get install -y tini
      - name: Pull the image, so that no test spends its time limit on that
        run: docker compose pull eventstore
      - run: npm ci
      - run: npm run lint
      - run: npx tsc -p tsconfig.json
      - run: npx tsc -p apps/cockpit
      - run: npx prettier --check .
      - name: Test as root, since the containment tests may not be skipped
        run: sudo -E env "PATH=$PATH" npm run test:all

  compose:
    name: Smoke-test docker-compose.yml
    runs-on: ubuntu-latest
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v4
      - name: Start, store an actor, and find it after a restart
        run: |
          DECKLOG_ADMIN_TOKEN=$(openssl rand -hex 32)
          export DECKLOG_ADMIN_TOKEN
          api() {
            curl --fail-with-body --silent --show-error --header "Authorization: Bearer $DECKLOG_ADMIN_TOKEN" \
              "http://127.0.0.1:4770/api/v1/$1" "${@:2}"
          }
          has_viewer() { api actors | jq --exit-status 'any(.items[]; .id == "viewer")'; }

          docker compose up --wait --wait-timeout 300
          curl --fail --silent --show-error http://127.0.0.1:4770/cockpit | grep --count /cockpit/assets/
          for _ in {1..60}; do api hosts | jq --exit-status 'any(.items[]; .connected)' && break; sleep 1; done
          api seats | jq --exit-status '.items | length > 0'
          api actors --json '{"id": "viewer", "role": "guest"}' | jq --exit-status '.id == "viewer"'

          docker compose down
          docker compose up --wait --wait-timeout 300
          has_viewer

          # With Decklog's own volume gone, the actor can only come from EventStoreDB.
          docker compose down
          docker volume rm decklog_server
          docker compose up --wait --wait-timeout 300
          has_viewer
      - if: failure()
        run: docker compose logs
