#!/usr/bin/env bash
# A debugger and an experiment in one process, in either order: the process lives, and no trial is false.
source "$(dirname "$0")/harness.bash"
need_bpf # but no quiet host
need_command gdb
CAUSALD_NO_BREAKPOINTS=1 start_daemon # or the point would need no trap

# debug: gdb stays at a breakpoint on the point and on a probed call until ./leave exists, and sets $debugger.
debug() {
    rm -f arrived leave
    gdb -q -nx -batch -p "$pid" -ex 'break work_done' -ex 'break pthread_barrier_wait' -ex continue \
        -ex 'shell touch arrived; until [ -e leave ]; do sleep 0.02; done' -ex detach >gdb.log 2>&1 &
    debugger=$!
    wait_until test -e arrived
    expect_match 'hit Breakpoint' gdb.log
}

undebug() {
    touch leave
    wait "$debugger"
}

valid_trials() { causalctl experiment status "$id" --format json | jq '.trials - .void_trials'; }
has_valid_trials() { (($(valid_trials) >= $1)); }

step "trials pause for a debugger, and go on after it"
background "$WORKLOADS/restless" slow 120
wait_until grep -q restless "/proc/$pid/maps"
id=$(causalctl experiment start --pid "$pid" "${QUICK[@]}" --duration 100s)
wait_until has_valid_trials 2
debug
undebug
wait_until has_valid_trials $(($(valid_trials) + 4))

step "a debugger that outlasts the experiment leaves no trap behind"
debug
causalctl experiment stop "$id" >/dev/null
expect_report 'any(.warnings[]; .code == "debugger" and (.message | test("gdb")))' "$id"
jq -s 'map(select(.type == "trial" and .void == null) | .points[0].count)' "state/$id.jsonl" |
    expect_json 'length >= 6 and min > 0'

step "a debugger that was there first is named"
expect_error 1 "traced by gdb .pid $debugger" causalctl experiment start --pid "$pid" "${QUICK[@]}" --wait
undebug
kill -USR2 "$pid"
wait "$pid"
