# A GitHub Actions workflow. Copy it to .github/workflows/ in a site, and measure-release.sh to the site's root.
name: benchmark

on:
  schedule:
    - cron: "17 3 * * 1"    # Mondays. "18" means the newest 18.x, so minor releases are picked up as they come.
  workflow_dispatch:
    inputs:
      base: { description: The release to compare with, default: "18.0" }
      release: { description: The release to measure, default: "18" }

# Two runs at once would measure each other.
concurrency: benchmark

permissions:
  contents: write

jobs:
  measure:
    # A quiet machine of your own, with benchreport installed. Hosted runners vary, which breaks the series.
    runs-on: [self-hosted, linux]
    env:
      BASE: ${{ inputs.base || '18.0' }}
      RELEASE: ${{ inputs.release || '18' }}
      LIMIT: 5
    steps:
      - uses: actions/checkout@v4
      - run: git config user.name benchreport && git config user.email benchreport@example.invalid
      - run: sh measure-release.sh "$BASE" "$RELEASE"
