#!/bin/sh
# measure   compares the checkout with its first parent, and fails on a loss of over LIMIT percent
# comment   puts the result in the pull request's one comment
set -eu
report=$RUNNER_TEMP/benchreport.md
marker='<!-- benchreport -->'

if [ "$1" = measure ]; then
    status=0
    echo "$marker" >"$report"
    benchreport check --base HEAD^ --format markdown --fail-on-regression "${LIMIT:-5}" >>"$report" || status=$?
    [ "$status" -le 1 ] || echo "The check did not finish. The job's log says why." >>"$report"
    cat "$report" >>"$GITHUB_STEP_SUMMARY"
    exit "$status"
fi

issues=repos/$GITHUB_REPOSITORY/issues
ours=".[] | select(.user.type == \"Bot\" and (.body | startswith(\"$marker\"))) | .id"
id=$(gh api --paginate "$issues/$PULL_REQUEST/comments" --jq "$ours" | head -n 1)
if [ -n "$id" ]; then set -- PATCH "$issues/comments/$id"; else set -- POST "$issues/$PULL_REQUEST/comments"; fi
gh api --silent --method "$1" "$2" --field "body=@$report" ||
    echo "A pull request from a fork can't be commented on. The result is in the job's summary."
