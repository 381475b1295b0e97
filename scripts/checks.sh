# shellcheck shell=bash
# Sourced by the scripts that run checks. It moves to the repository's root, and keeps a tally of
# "passed failed skipped seconds name" lines. The outermost script prints the total as it exits, and
# fails if anything in the tally did.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

export PATH=$PWD/.venv/bin:$PATH
unset STEPWELL_CONFIG
# Tests start thousands of Pythons. These keep each from compiling NumPy and spinning up its threads.
unset PYTHONDONTWRITEBYTECODE
export OPENBLAS_NUM_THREADS=1
# Looking for devices takes half of an MPI launch, and the tests use none.
export HWLOC_COMPONENTS=-linuxio,-pci,-opencl,-gl,-x86

summarize() {
    local status=$?
    [[ -z ${idle_job-} ]] || kill -- "-$idle_job" 2>/dev/null || true
    ((status == 0)) || echo "0 1 0 0 $0 stopped early" >>"$STEPWELL_TALLY"
    awk '{ passed += $1; failed += $2; skipped += $3; name = $0; sub(/^([0-9]+ )+/, "", name)
           printf "%s%-7s %4d s  %s\n", NR == 1 ? "\n" : "",
               $2 ? "FAILED" : $1 ? "ok" : "skipped", $4, name }
         END { printf "%d passed, %d failed%s\n", passed, failed,
                   skipped ? ", " skipped " skipped" : ""
               exit failed > 0 }' "$STEPWELL_TALLY" || status=1
    rm -rf "$scratch"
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

# set_up: installs and builds, unless an outer script has.
set_up() {
    [[ -n ${STEPWELL_SET_UP-} ]] || scripts/setup --dev
    export STEPWELL_SET_UP=1
}

# start_idle_job SCRIPT: runs it on the time that all else leaves unused, so that it slows no test.
# Linux may share the cores out by session first, so it gets a session of the lowest rank too.
# With a temporary folder of its own, its mpirun and pytest never meet the others'.
start_idle_job() {
    # shellcheck disable=SC2016 # The inner shell expands this.
    local yield='{ echo 19 >/proc/self/autogroup; chrt --idle --pid 0 $$; } 2>/dev/null'
    mkdir "$scratch/idle"
    TMPDIR=$scratch/idle setsid nice -n 19 bash -c "$yield; $1" >"$scratch/idle.log" 2>&1 &
    idle_job=$!
}

finish_idle_job() {
    local status=0
    wait "$idle_job" || status=$?
    idle_job=
    cat "$scratch/idle.log"
    return "$status"
}

# suite NAME REPORT COMMAND...: counts the tests in the JUnit file REPORT, which the command writes.
# A command that fails without reporting a failed test, or that runs no test, counts as a failure.
# Only outside CI may all of them be skipped, as those of tests/hosts are without namespaces.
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
    local accounted=$((passed + skipped))
    [[ -z ${CI-} ]] || accounted=$passed
    ((failed > 0 || (status == 0 && accounted > 0))) || failed=1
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
