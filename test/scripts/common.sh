# shellcheck shell=sh
# Helpers for the test scripts, which run in the build folder and report in TAP.

# shellcheck source=test/scripts/local-mpi.sh
. "$srcdir/test/scripts/local-mpi.sh"
for variable in $(env | sed -n 's/^\(NBC_[A-Z_]*\)=.*/\1/p'); do
    unset "$variable"
done

# Under make -j, scripts take turns on a small machine: two jobs that spin for their peers on the
# same cores take longer than one after the other.
[ "$(nproc)" -ge 8 ] || { exec 9<. && flock 9; }

work=$(mktemp -d)
output=$work/output
count=0
trap 'rm -rf "$work"; echo "1..$count"' EXIT

# on RANKS [VARIABLE=VALUE]... PROGRAM [ARGUMENT]...
on() (
    ranks=$1
    shift
    # shellcheck disable=SC2086 # MPIEXEC may carry options
    timeout -k 5 "${TEST_TIMEOUT:-400}" $MPIEXEC -n "$ranks" env "$@" </dev/null
)

# check NAME COMMAND...: passes if the command succeeds. What it printed stays in $output, and the
# cases that it says it skipped are counted as skipped.
check() {
    name=$1 began=$(date +%s)
    shift
    count=$((count + 1))
    if "$@" >"$work/new" 2>&1; then
        echo "ok $count - $name"
    else
        echo "not ok $count - $name"
        sed 's/^/# /' "$work/new"
    fi
    echo "# $(($(date +%s) - began)) s"
    mv "$work/new" "$output"
    sed -n 's/^ok - \(.* # SKIP .*\)/\1/p' "$output" >"$work/skipped"
    while read -r case; do
        skip "$name: ${case% # SKIP *}" "${case#* # SKIP }"
    done <"$work/skipped"
}

skip() {
    count=$((count + 1))
    echo "ok $count - $1 # SKIP $2"
}

# prints TIMES PATTERN COMMAND...: the command succeeds, and that many of its lines match.
prints() {
    times=$1 pattern=$2
    shift 2
    "$@" >"$work/printed" 2>&1
    status=$?
    cat "$work/printed"
    [ $status -eq 0 ] && [ "$(grep -Ec -- "$pattern" "$work/printed")" -eq "$times" ]
}

# refuses PATTERN COMMAND...: the command fails, and says so.
refuses() {
    pattern=$1
    shift
    ! "$@" >"$work/printed" 2>&1 && cat "$work/printed" && grep -Eq -- "$pattern" "$work/printed"
}

# run_suites RANKS SUITES [VARIABLE=VALUE]...
run_suites() {
    ranks=$1 chosen=$2
    shift 2
    # shellcheck disable=SC2086 # one argument for each suite
    check "$ranks ranks${1:+, }$*" on "$ranks" "$@" test/ranks/ranks $chosen
    sed -n '/ # SKIP /d; s/^ok - /# /p' "$output"
}

# From here on, programs that load the CUDA driver get the one of test/cuda.
use_standin() {
    export LD_LIBRARY_PATH="$PWD/test/cuda/.libs${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
}

# preloaded RANKS [VARIABLE=VALUE]... PROGRAM [ARGUMENT]...: with the drop-in layer and its counters.
layer=$PWD/.libs/libnbc-mpi.so
preloaded() (
    ranks=$1
    shift
    on "$ranks" LD_PRELOAD="$layer" NBC_STATS=1 "$@"
)

is_open_mpi() {
    # shellcheck disable=SC2086 # CC may carry options
    echo '#include <mpi.h>' | $CC -E -dM -x c - | grep -q 'define OPEN_MPI '
}

# MPIs from two distributions bring libraries that cannot even be loaded together.
has_both_mpis() {
    command -v mpicc.mpich >/dev/null && command -v mpicc.openmpi >/dev/null && [ "$MPIEXEC" != "${MPIEXEC#mpiexec.}" ]
}

compile() {
    # shellcheck disable=SC2086 # CC may carry options
    $CC -I"$srcdir" "$@"
}

# fortran BINDING NAME OPTION...: compiles test/programs/NAME.in, which bindings.in explains.
fortran() (
    binding=$1 source=$srcdir/test/programs/$2.in
    shift 2
    if is_open_mpi; then open_mpi=.true.; else open_mpi=.false.; fi
    extension=$(echo '#include "sched/mpi/abi.h"' | compile -E -dM -x c - | grep -c 'NBC_FORTRAN_INIT_PREFIX mpix')
    # shellcheck disable=SC2086 # FC may carry options
    compile -E -P -x c -DBINDING="$binding" -DOPEN_MPI=$open_mpi -DEXTENSION="$extension" "$source" >"$work/source.f90" &&
        $FC -w -ffree-line-length-none -fallow-argument-mismatch -J"$work" "$work/source.f90" "$@"
)
