# A GitHub Actions workflow. Copy it to .github/workflows/, and check.sh to .github/.
# The repository needs a benchreport.toml whose [defaults.build] has source = ".". Set BENCHREPORT below.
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
      # What pip should install. It is spelt out here, since a fork's pull request gets no `vars`.
      BENCHREPORT: git+https://git.example.org/benchreport.git
    steps:
      # This is the pull request merged into its base, so the first parent is what to compare with.
      - uses: actions/checkout@v4
        with:
          # A build may ask git for its version, which takes the history and the tags.
          fetch-depth: 0
          submodules: recursive
          lfs: true
          persist-credentials: false
      - run: pipx install "$BENCHREPORT"
      - run: sh .github/check.sh measure
      - run: sh .github/check.sh comment
        if: ${{ !cancelled() }}
        env:
          GH_TOKEN: ${{ github.token }}
          PULL_REQUEST: ${{ github.event.number }}
