#!/bin/sh
# Measures every release that has no post, commits the posts for Netlify to publish, and fails if a release is
# more than LIMIT percent slower than the one before it. Run it from the root of a site's clone.
set -eu

status=0
benchreport watch "${EXPERIMENT:-benchreport.toml}" --fail-on-regression "${LIMIT:-5}" || status=$?

# A regression is news, and so is a release that doesn't build. After a mistake or Ctrl-C, nothing goes out.
case $status in 0 | 1 | 3) ;; *) exit "$status" ;; esac
if [ -n "$(git status --porcelain content)" ]; then
    git add data content site
    git commit --quiet --message "Measure new releases"
    git pull --quiet --rebase
    git push --quiet
fi
exit "$status"
