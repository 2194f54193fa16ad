# shellcheck shell=bash
# What end-to-end tests and benchmarks share. A test sources this file, and can then be run by itself:
#
#     bash tests/e2e/NAME.sh
#
# It runs in a scratch folder, stops at the first failure, and leaves no process behind. PATH has the built
# causalctl and causald, and $WORKLOADS the programs of tests/workloads and the scenarios' `truth`.
# Until start_daemon, no daemon listens, so causalctl starts a private one.
#
# No test may count on how much a host gets done in a given time. It waits for what it needs, with wait_until
# or profile_until, and only then checks it. A figure that noise can break is tested on a stored profile or in a
# simulation; a live one goes through expect_figure.
set -euo pipefail

SOURCE_DIR=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../..")
BUILD_DIR=$(realpath "${BUILD_DIR:-$SOURCE_DIR/build}")
SCRATCH=$(mktemp -d -t causald-test-XXXXXX)
export WORKLOADS=$BUILD_DIR/tests/workloads PATH=$BUILD_DIR/bin:$PATH CAUSAL_SOCKET=$SCRATCH/socket
unset DEBUGINFOD_URLS
export CAUSAL_METHOD=trials # a test that exports forecast instead runs beside other tests
cd "$SCRATCH"

cgroup=
clean_up() {
    local status=$? job
    for job in $(jobs -p); do
        kill -KILL -- "-$job" || kill -KILL "$job" || true
    done 2>/dev/null
    wait 2>/dev/null
    if ((status != 0 && status != 77)); then
        tail -n 25 "$SCRATCH"/{out,err,daemon.log} 2>/dev/null || true
    fi
    ! mountpoint -q "$SCRATCH/state" || umount --lazy "$SCRATCH/state"
    [[ -z $cgroup ]] || wait_until find "$cgroup" -depth -type d -delete
    cd / && rm -rf "$SCRATCH"
}
trap clean_up EXIT
trap 'exit 1' INT TERM
trap 'echo "FAIL: ${BASH_SOURCE[0]}:$LINENO: $BASH_COMMAND" >&2' ERR

# step TEXT: says what is checked next.
step() { printf '[%3ds] %s\n' "$SECONDS" "$*"; }

fail() {
    echo "FAIL: ${BASH_SOURCE[-1]}:${BASH_LINENO[-2]}: $*" >&2
    exit 1
}

# skip REASON: in CI, that is a failure.
skip() {
    [[ -z ${CI:-} ]] || fail "CI may skip nothing: $*"
    echo "SKIP: $*"
    exit 77
}

need_command() { command -v "$1" >/dev/null || skip "$1 is not installed"; }

# Asks the host and not the product, so that a broken product fails instead of being skipped.
need_bpf() {
    ((EUID == 0)) || skip "loading BPF programs needs root"
    [[ -r /sys/kernel/btf/vmlinux ]] || skip "the kernel has no BTF"
    [[ $(readlink /proc/self/ns/pid) == 'pid:[4026531836]' ]] || skip "this is not the host's pid namespace"
    PATH=$PATH:/usr/sbin bpftool prog show >/dev/null || skip "the kernel refuses BPF"
}

# background PROGRAM...: starts it in a process group of its own that ends with the test, and sets $pid.
# The words of $PREFIX go before it.
PREFIX=()
background() {
    setsid "${PREFIX[@]}" "$@" <&0 &
    # shellcheck disable=SC2034
    pid=$!
}

# Sets $cgroup to a new folder of cgroup2, which is removed in the end.
make_cgroup() {
    local mount
    mount=$(findmnt --noheadings --first-only --types cgroup2 --output TARGET) || skip "cgroup2 is not mounted"
    mkdir "$mount/causald-test-$$"
    cgroup=$mount/causald-test-$$
}

# finish PID: ends what `background` started.
finish() {
    kill -KILL -- "-$1" 2>/dev/null || kill -KILL "$1" 2>/dev/null || true
    wait "$1" 2>/dev/null || true
}

# wait_until COMMAND...: tries until it succeeds, for $PATIENCE seconds or 60.
wait_until() {
    local deadline=$((SECONDS + ${PATIENCE:-60}))
    until "$@" >/dev/null 2>&1; do
        ((SECONDS < deadline)) || fail "it never happened: $*"
        sleep "${POLL_S:-0.05}"
    done
}

# start_daemon [OPTION...]: sets $daemon. The state folder, ./state, outlives it.
start_daemon() {
    setsid causald --socket "$CAUSAL_SOCKET" --state-dir "$SCRATCH/state" "$@" 2>>daemon.log &
    # shellcheck disable=SC2034
    daemon=$!
    wait_until causalctl experiment list
}

# expect_status STATUS COMMAND...: leaves its output in the files ./out and ./err.
expect_status() {
    local wanted=$1 status=0
    "${@:2}" >out 2>err || status=$?
    ((status == wanted)) || fail "status $status instead of $wanted: ${*:2}"
}

# profile_until CONDITION COMMAND...: as expect_status with $STATUS or 0, for a causalctl that runs trials and saves
# ./profile. It runs once, and is stopped when its growing profile has enough for the shell's CONDITION.
profile_until() {
    local wanted=${STATUS:-0} status=0 deadline=$((SECONDS + ${PATIENCE:-60})) client
    mkdir -p private
    rm -f profile
    touch begun
    TMPDIR=$SCRATCH/private setsid "${@:2}" >out 2>err &
    client=$!
    until find private state -name '*.jsonl' -newer begun -exec cp {} profile ';' 2>/dev/null
        [[ -s profile ]] && (eval "$1") >/dev/null 2>&1; do
        if is_gone $client || ((SECONDS > deadline)); then fail "it never happened that $1: ${*:2}"; fi
        sleep 0.2
    done
    kill $client 2>/dev/null || true
    wait $client || status=$?
    finish $client
    [[ $status == @($wanted) ]] || fail "status $status instead of $wanted: ${*:2}"
}

# The CPU time so far, in hundredths of a second, that the hypervisor and all but this test's processes have taken.
noise() {
    { grep -h -e '^cpu ' -e ') ' /proc/stat /proc/[0-9]*/stat || true; } 2>/dev/null | awk -v test=$$ '
        NR == 1 { ticks = $2 + $3 + $4 + $7 + $8 + $9; next }
        { pid = $1; sub(/.*\) /, ""); parent[pid] = $2; used[pid] = $12 + $13 + $14 + $15 }
        END { for (pid in used) { for (up = pid; up && up != test;) up = parent[up]; if (up) ticks -= used[pid] }
              print ticks }'
}

# profile_for SECONDS CONDITION COMMAND...: as expect_status with $STATUS or 0, for a command that cannot be stopped
# halfway. LENGTH stands for the seconds in it. The shell's CONDITION says that it has gathered enough, never that
# the answer is right. If it has not, and noise took a quarter of a CPU meanwhile, it gets three times as long, twice.
profile_for() {
    local wanted=${STATUS:-0} condition=$2 lengths=("$1" $((3 * $1)) $((9 * $1))) length status noise_pct start_us
    local too_short='no trial had finished|nothing had been recorded|every trial was void|no progress event|no sample fell|ended before'
    shift 2
    for length in "${lengths[@]}"; do
        rm -f profile
        status=0 noise_pct=$(noise) start_us=${EPOCHREALTIME//[!0-9]/}
        "${@//LENGTH/$length}" >out 2>err || status=$?
        noise_pct=$((($(noise) - noise_pct) * 1000000 / (${EPOCHREALTIME//[!0-9]/} - start_us)))
        [[ $status == @($wanted) ]] || grep -Eq "$too_short" err || fail "status $status instead of $wanted: $*"
        [[ $status == @($wanted) ]] && (eval "$condition") >/dev/null 2>&1 && return
        echo "$length s were not enough, while noise took $noise_pct% of a CPU" >&2
        ((noise_pct >= 25)) || break
    done
    fail "it is not so that $condition, with status $wanted: $*"
}

allowed_cpus() { python3 -c 'import os; print(*sorted(os.sched_getaffinity(0)), sep="\n")'; }

# background_on_one_cpu COMMAND...: for threads that take turns. On a crowded hypervisor, waking an idle CPU can take
# longer than their work, and so change the right answer.
background_on_one_cpu() { background taskset -c "$(allowed_cpus | sed -n 1p)" "$@"; }

# expect_error STATUS PATTERN COMMAND...: it says just one line, which matches.
expect_error() {
    expect_status "$1" "${@:3}"
    expect_match "$2" err
    (($(wc -l <err) == 1)) || fail "more than one line from: ${*:3}"
}

# expect_match PATTERN FILE, with an extended regular expression.
expect_match() { grep -Eq -- "$1" "$2" || fail "nothing matches '$1' in $2: $(head -c 600 "$2")"; }

# expect_no_match PATTERN FILE: the file says something, but not that.
expect_no_match() {
    [[ -s $2 ]] || fail "$2 is empty"
    ! grep -aE -m 1 -- "$1" "$2" >&2 || fail "'$1' matches in $2"
}

# expect_json FILTER [FILE]: the jq filter gives answers for the file, or for standard input, and all are true.
expect_json() {
    local text
    text=$(cat "${2:--}")
    jq -en "[inputs | ($1)] | length > 0 and all" <<<"$text" >/dev/null ||
        fail "'$1' is not true of: $(jq -c . <<<"$text" | head -c 3000)"
}

# expect_report FILTER ID|FILE...: the same, of the JSON report.
expect_report() {
    causalctl report "${@:2}" --format json >report.json
    expect_json "$1" report.json
}

# reports FILTER ID|FILE: the jq filter is true of the JSON report, as a condition.
reports() { causalctl report "$2" --format json | jq -en "input | $1"; }

# has_trials ID|FILE [COUNT]: for some progress point, that many trials with a speedup have a baseline, or one.
has_trials() {
    reports "[.results | group_by(.progress)[] | [.[].points[].trials] | add] | max >= ${2:-1}" "$1"
}

# expect_figure FILTER ID|FILE: as expect_report, for what only a quiet host gets right. Tests leave it out, and
# `./dev bench figures` runs them with it, and with as many trials as it takes.
expect_figure() { [[ -z ${FIGURES:-} ]] || expect_report "$@"; }
# shellcheck disable=SC2034
ENOUGH=$((${FIGURES:-0} ? 30 : 2))

# has_state ID STATE
has_state() { causalctl experiment status "$1" --format json | jq -e ".state == \"$2\""; }

# is_gone PID: it has exited, whether or not it is reaped.
is_gone() { ! grep -qE '^State:\s+[A-Ya-z] ' "/proc/$1/task/"*/status 2>/dev/null; }

# The options for a quick experiment on tests/workloads/restless.c.
# shellcheck disable=SC2034
QUICK=(--progress work_done --only candidate --speedups 50)
# For a forecast of a target that leaves no CPU idle. By default, attaching to that takes seconds.
# shellcheck disable=SC2034
BRISK=(--max-slowdown 99)

# Copies the programs to where other users can run them, wherever the checkout is.
share_programs() {
    mkdir workloads
    cp -r "$BUILD_DIR"/{bin,libexec} .
    cp "$WORKLOADS/restless" workloads
    chmod -R a+rX .
    PATH=$SCRATCH/bin:$PATH WORKLOADS=$SCRATCH/workloads
}
