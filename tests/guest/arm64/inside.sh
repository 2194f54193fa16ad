#!/usr/bin/env bash
# Runs as root in the arm64 guest, on the package's files: names, edges and harmlessness. An argument picks
# checks by name.
if [[ -z ${BUILD_DIR:-} ]]; then
    dpkg-deb --extract /opt/causald_*.deb /opt/unpacked
    export BUILD_DIR=/opt/unpacked/usr
    ln -sfn /opt/build/tests "$BUILD_DIR/tests"
fi
source "$(dirname "$0")/../../e2e/harness.bash"
source "$SOURCE_DIR/tests/e2e/profiles.bash"
PATH=$PATH:$WORKLOADS
# Or the programs would take most of the emulated instructions while causald starts.
echo 0 >/proc/sys/kernel/sched_autogroup_enabled
PREFIX=(nice -n 19)

# record OPTION...: a forecast, in ./profile, with the samples that the checks need.
record() {
    profile_for 60 "reports 'all(.warnings[]; .code != \"few-samples\")' profile" \
        causalctl experiment start --method forecast --duration LENGTHs --wait -o profile "$@"
}

# start PROGRAM ARGUMENT...
start() {
    background "$@"
    wait_until grep -q "/workloads/$1\$" "/proc/$pid/maps"
}

# share_of THREAD INNERMOST WHOLE: of its samples in ./stacks that match the first pattern, the percentage that
# match the second. It takes 20.
share_of() {
    awk -v thread="$1" -v part="$2" -v whole="$3" '
        index($0, thread ";") == 1 && $0 ~ part { all += $NF; if ($0 ~ whole) good += $NF }
        END { print (all < 20 ? 0 : int(100 * good / all)), "% of", all + 0 }' stacks
}

expect_stacks() {
    local found
    found=$(share_of "$@")
    echo "       $1: $found at $2"
    ((${found%% *} >= 90)) || fail "only $found in $1 are $3: $(grep "^$1;" stacks | head -n 30)"
}

check_stacks() {
    step "whole stacks, through signed returns, every shape of frame, the vDSO and a signal"
    grep -qw paca /proc/cpuinfo || fail "this processor signs no pointers"
    local name pids=() targets=()
    for name in signed b-key frameless static clang go; do
        start $name 900
        pids+=("$pid") targets+=(--pid "$pid")
    done
    record "${targets[@]}" --progress usdt:causal:round
    for pid in "${pids[@]}"; do finish "$pid"; done
    causalctl report profile --format folded >stacks
    for name in signed b-key frameless static clang; do
        expect_stacks $name 'small_frame;leaf' ';main;one_round;huge_frame;variable_frame;small_frame;leaf '
        expect_stacks $name clock_gettime ';main;one_round;small_reader;seconds_now;(__)?clock_gettime'
    done
    for name in signed b-key static clang; do
        expect_stacks $name 'handler;leaf' ';main;one_round;interrupted;.*;handler;leaf '
    done
    expect_stacks go 'main.mix' '^go;runtime.goexit;.*main.round.func1;main.mix '
}

check_lines() {
    step "in trials, lines; the C library's time goes to its caller"
    profile_until 'has_trials profile 2' causalctl run --mode line --progress work_done -o profile -- hotspot 900
    shares profile | expect_json ".hotspot | .[\"hotspot.c:$(line_of hotspot.c hot)\"] > 30 and .[\"hotspot.c:$(line_of hotspot.c memset)\"] > 3"
}

check_refusals() {
    step "what cannot be counted is refused"
    start static 900
    local start=(causalctl experiment start --pid "$pid" --method forecast --wait -o profile)
    expect_status 1 "${start[@]}" --progress increment
    expect_match "no instruction of 'increment' is safe to probe" err
    expect_status 1 "${start[@]}" --progress syscall:epoll_wait
    expect_match 'arm64 has no .*use syscall:epoll_pwait' err
    finish "$pid"
}

check_counts() {
    step "a mark, a function, and one that begins with a landing pad and an atomic sequence are counted alike"
    expect_status 0 causalctl run --method forecast --progress usdt:causal:round --progress huge_frame --progress increment \
        -o profile -- signed 4
    # They are hot, so they are counted for 20 ms at a time. That can end between two of them: one count apart.
    expect_report '[20e6 / .progress[].baseline_ns] | length == 3 and min > 3 and max - min < 1.5' profile

    step "a 32-bit program's system calls"
    start arm32
    expect_status 0 causalctl points --pid "$pid" --duration 1s --format json
    finish "$pid"
    expect_json '[.. | objects | select(.point == "syscall:write").rate_per_s] | .[0] > 200 and .[0] < 400' out
}

row() { echo "first(.results[] | select(.location == \"$1\"))"; }

check_waits() {
    step "waits are told apart by their callers and their files"
    start asker 900 >port
    wait_until test -s port
    record --pid "$pid"
    finish "$pid"
    jq -s 'map(.awaited)' profile | expect_json "index(\"a reply from 127.0.0.1:$(<port)\") and index(\"a client of port $(<port)\")"
    expect_report "$(row wait:pause_briefly).wait.per_second / $(row wait:pause_long).wait.per_second | . > 3 and . < 5" profile

    start waits under-lock run 900
    record --pid "$pid"
    finish "$pid"
    expect_report '.locks[0] | .variable == "log_lock" and .holders[0].location == "wait:the_wait"' profile
}

has_every_call() { sleep 5 && has_trials "$1" 3 && reports '[.waits[] | select(.site == "waits").call] | unique | length == 30' "$1"; }

check_edges() {
    step "each waiting call is probed, and closed at its return"
    start every_call
    local target=$pid id
    start_daemon
    id=$(causalctl experiment start --pid "$target" "${QUICK[@]}" --duration 10m 2>err)
    PATIENCE=300 wait_until has_every_call "$id"
    causalctl experiment stop "$id" >out
    finish "$target"
    expect_report 'all(.warnings[]; .code != "calls-unprobed") and ([.waits[] | select(.site == "waits").credit_ns] | add > 0)' "$id"
    expect_json '[.waits[] | select(.site == "times_out" and .call == "sigtimedwait").credit_ns] == [0]' report.json
    finish "$daemon"

    step "causal.h chooses the threads that are sampled"
    profile_until 'has_trials profile' causalctl run --exclude-thread 'log*' --exclude-function 'filt*' \
        --include-source workloads/crew.c -o profile -- crew 900
    shares profile | expect_json '.crew | del(.main) | keys == ["seen_despite", "seen_later", "seen_nested", "seen_plain", "seen_popped"]'
}

was_held() { jq -se 'any(.type == "trial" and .speedup > 0 and .delay_ns > 0)' profile; }

# compare PROGRAM LOCATION
compare() {
    step "held and probed, $1 gives the same output"
    "$1" 0.02 >expected
    profile_for 18 was_held causalctl run --progress work_done --only "$2" --speedups 100 -o profile -- "$1" LENGTH
    expect_match . expected
    cmp expected out
}

check_harm() {
    for habit in "$SOURCE_DIR"/tests/workloads/habits/*.c*; do
        compare "$(basename "${habit%.*}")" candidate
        expect_match '^0 faults' out
        expect_report 'any(.waits[]; .call == "sem_wait") and all(.warnings[]; .code != "calls-unprobed")' profile
    done
    compare go main.mix
}

for check in ${1:-stacks lines refusals counts waits edges harm}; do "check_$check"; done
! dmesg | grep -E 'WARNING|BUG:|Oops' || fail "the kernel complained"
