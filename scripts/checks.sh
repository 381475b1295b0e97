# shellcheck shell=bash
# Sourced by the scripts that run checks. It moves to the repository's root, and keeps a tally of
# "passed failed skipped seconds name" lines. The outermost script prints the total as it exits, and
# fails if anything in the tally did.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

export PATH=$PWD/.venv/bin:$PATH
unset STEPWELL_CONFIG

summarize() {
    local status=$?
    ((status == 0)) || echo "0 1 0 0 $0 stopped early" >>"$STEPWELL_TALLY"
    awk '{ passed += $1; failed += $2; skipped += $3; name = $0; sub(/^([0-9]+ )+/, "", name)
           printf "%s%-6s %4d s  %s\n", NR == 1 ? "\n" : "", $2 ? "FAILED" : "ok", $4, name }
         END { printf "%d passed, %d failed%s\n", passed, failed,
                   skipped ? ", " skipped " skipped" : ""
               exit failed > 0 }' "$STEPWELL_TALLY" || status=1
    rm -r "$scratch"
    exit "$status"
}

if [[ -z ${STEPWELL_TALLY-} ]]; then
    STEPWELL_TALLY=$(mktemp -d)/tally
    export STEPWELL_TALLY
    touch "$STEPWELL_TALLY"
    trap summarize EXIT
    trap 'exit 1' HUP INT TERM
fi
scratch=$(dirname "$STEPWELL_TALLY")

# suite NAME REPORT COMMAND...: counts the tests in the JUnit file REPORT, which the command writes.
# A command that fails without reporting a failed test, or that runs no test, counts as a failure.
suite() {
    local name=$1 report=$2 start=$SECONDS status=0 passed=0 failed=0 skipped=0
    shift 2
    echo "== $name"
    rm -f "$report"
    "$@" || status=$?
    if [[ -z $report ]]; then
        passed=$((status == 0))
    elif [[ -f $report ]]; then
        read -r passed failed skipped < <(python scripts/count_tests.py "$report")
    fi
    ((failed > 0 || (status == 0 && passed > 0))) || failed=1
    echo "$passed $failed $skipped $((SECONDS - start)) $name" >>"$STEPWELL_TALLY"
}

# check NAME COMMAND...: counts the command as one test.
check() {
    suite "$1" "" "${@:2}"
}

# tracked PATTERN...: the matching files that git knows or could, one on each line.
tracked() {
    git ls-files --cached --others --exclude-standard -- "$@" | while read -r file; do
        [[ ! -f $file ]] || echo "$file"
    done
}
