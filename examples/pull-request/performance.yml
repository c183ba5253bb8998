# A GitHub Actions workflow. Copy it to .github/workflows/, and check.sh to .github/.
# The repository needs a benchreport.toml whose [defaults.build] has source = ".".
name: performance

on: pull_request

concurrency:
  group: performance-${{ github.ref }}
  cancel-in-progress: true

permissions:
  contents: read
  pull-requests: write

jobs:
  check:
    # A pull request runs its author's code, so this is no job for a machine of your own.
    runs-on: ubuntu-latest
    env:
      LIMIT: 5
    steps:
      # This is the pull request merged into its base, so the first parent is what to compare with.
      - uses: actions/checkout@v4
        with: { fetch-depth: 2, persist-credentials: false }
      # Set the variable to what pip should install, such as git+URL.
      - run: pipx install "$BENCHREPORT"
        env:
          BENCHREPORT: ${{ vars.BENCHREPORT }}
      - run: sh .github/check.sh measure
      - run: sh .github/check.sh comment
        if: ${{ !cancelled() }}
        env:
          GH_TOKEN: ${{ github.token }}
          PULL_REQUEST: ${{ github.event.number }}
