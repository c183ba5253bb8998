# A GitHub Actions workflow. Copy it to .github/workflows/ in a site, and watch.sh to the site's root.
name: benchmark

on:
  schedule:
    - cron: "17 3 * * *"    # With no new release it ends in a few seconds.
  workflow_dispatch:

# Two runs at once would measure each other.
concurrency: benchmark

permissions:
  contents: write

jobs:
  measure:
    # A quiet machine of your own, with benchreport installed. Hosted runners vary, which breaks the series.
    runs-on: [self-hosted, linux]
    env:
      EXPERIMENT: benchreport.toml
      LIMIT: 5
    steps:
      - uses: actions/checkout@v4
      - run: git config user.name benchreport && git config user.email benchreport@example.invalid
      - run: sh watch.sh
