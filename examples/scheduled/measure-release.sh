#!/bin/sh
# Measures a release against an earlier one, commits the post for Netlify to publish, and fails if the release
# is more than LIMIT percent slower. Run it from the root of a site's clone:
#
#   sh measure-release.sh BASE RELEASE [more options for `benchreport run`]
set -eu
[ $# -ge 2 ] || { echo "usage: $0 BASE RELEASE [OPTION]..." >&2; exit 2; }
base=$1 release=$2
shift 2

# A run that fails ends the job here, and nothing is published.
post=$(benchreport run "${EXPERIMENT:-releases}" --set "matrix.server.version=[$base,$release]" "$@")
run=$(basename "$(dirname "$post")")

# A regression is news, so the post goes out before the gate is asked.
git add data content site
git commit --quiet --message "Measure $release against $base"
git pull --quiet --rebase
git push --quiet

benchreport compare "$run" --fail-on-regression "${LIMIT:-5}"
