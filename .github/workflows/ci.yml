name: CI

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: .ci/run

  gate:
    if: github.event_name == 'pull_request'
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: make install
      - name: Compare with the base branch
        env:
          BASE: ${{ github.event.pull_request.base.sha }}
        # Status 3 is inconclusive, which the summary shows.
        run: .venv/bin/chainmark gate "$BASE" --threshold 5% --markdown "$GITHUB_STEP_SUMMARY" || [ $? -eq 3 ]

  history:
    if: github.event_name == 'push'
    runs-on: ubuntu-latest
    concurrency: history
    permissions:
      contents: read
      id-token: write
      pages: write
    environment:
      name: github-pages
      url: ${{ steps.deploy.outputs.page_url }}
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - uses: actions/cache@v4
        with:
          path: .asv/results
          key: asv-${{ github.sha }}
          restore-keys: asv-
      - run: make install
      # Each runner has a new host name, and asv would draw a separate line for each.
      - run: .venv/bin/chainmark history HEAD --machine github-hosted
      - uses: actions/upload-pages-artifact@v3
        with:
          path: .asv/html
      - id: deploy
        uses: actions/deploy-pages@v4
