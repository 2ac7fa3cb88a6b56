name: CI

on:
  push:
    branches: [main]
  pull_request:
  schedule:
    - cron: "0 3 * * 1"

permissions:
  contents: read

jobs:
  ci:
    runs-on: ubuntu-latest
    container: debian:bookworm
    timeout-minutes: 60
    env:
      # The real outside files that the tests read are not part of the project.
      TEST_DATA_URL: ${{ secrets.TEST_DATA_URL || vars.TEST_DATA_URL }}
    steps:
      - run: apt-get update -qq && apt-get install -qq --no-install-recommends git curl ca-certificates
      - uses: actions/checkout@v4
      - name: Fetch the test data
        run: |
          export LINEAGE_TEST_DATA="$GITHUB_WORKSPACE/../test-data"
          mkdir -p "$LINEAGE_TEST_DATA"
          curl --fail --silent --show-error --location "${TEST_DATA_URL:?see CONTRIBUTING.md}" |
            tar -xz -C "$LINEAGE_TEST_DATA"
          echo "LINEAGE_TEST_DATA=$LINEAGE_TEST_DATA" >> "$GITHUB_ENV"
      - run: bash .ci/run
      - if: github.event_name == 'schedule'
        run: CI=true make test-all ARGS="-m long"
