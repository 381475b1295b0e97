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
# Looking for devices and networks takes half of an MPI launch, and the tests use none.
export HWLOC_COMPONENTS=-linuxio,-pci,-x86 HWLOC_PLUGINS_PATH=/nonexistent OMPI_MCA_pml=ob1

summarize() {
    local status=$1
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

clean_up() {
    local status=$?
    trap '' HUP INT TERM
    jobs -pr | xargs -r kill 2>/dev/null || true
    wait
    [[ -z $temporary ]] || rm -rf "$temporary"
    ! $is_outermost || summarize "$status"
}

temporary=
place=
is_outermost=false
if [[ -z ${STEPWELL_TALLY-} ]]; then
    is_outermost=true
    STEPWELL_TALLY=$(mktemp -d)/tally
    export STEPWELL_TALLY
    touch "$STEPWELL_TALLY"
fi
trap clean_up EXIT
trap 'exit 1' HUP INT TERM
scratch=$(dirname "$STEPWELL_TALLY")

# set_up: installs and builds, unless an outer script has.
set_up() {
    [[ -n ${STEPWELL_SET_UP-} ]] || scripts/setup --dev
    export STEPWELL_SET_UP=1
}

# start_job COMMAND...: runs it in the background, once this script has fewer jobs than there are
# cores. Its output comes in one piece when it ends. `wait` waits for all.
start_job() {
    while (($(jobs -pr | wc -l) >= $(nproc))); do
        wait -n || true
    done
    run_job "$@" &
}

# Linux may share the cores out by session. In a session of their own, MPI ranks that wait yield to
# each other, and not to another job. Bash would have a background command ignore interrupts.
run_job() {
    local log=$scratch/$BASHPID.log
    setsid env --default-signal=INT,QUIT "$@" >"$log" 2>&1 &
    trap 'kill -- "-$!" 2>/dev/null && wait; exit' HUP INT TERM
    wait $! || echo "0 1 0 0 $* stopped early" >>"$STEPWELL_TALLY"
    flock "$STEPWELL_TALLY" cat "$log"
}

# in_memory COMMAND...: gives its suites /dev/shm as their temporary folder, if that has 4 GiB free
# and may hold programs. Making and syncing small files is many times quicker there.
in_memory() {
    local free options place=
    read -r free options < <(findmnt -nbo avail,options /dev/shm | tail -n 1) || true
    [[ ${free:-0} -lt $((4 << 30)) || $options == *noexec* ]] || place=/dev/shm
    "$@"
}

# suite NAME REPORT COMMAND...: counts the tests in the JUnit file REPORT, which the command writes.
# A command that fails without reporting a failed test, or that runs no test, counts as a failure.
# Only outside CI may all of them be skipped, as those of tests/hosts are without namespaces.
# With a temporary folder of its own, its mpirun and pytest never meet another's.
suite() {
    local name=$1 report=$2 start=$SECONDS status=0 passed=0 failed=0 skipped=0
    shift 2
    echo "== $name"
    rm -f "$report"
    temporary=$(mktemp -d -p "${place:-${TMPDIR:-/tmp}}")
    chmod 1777 "$temporary"
    TMPDIR=$temporary "$@" || status=$?
    rm -rf "$temporary"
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
