#!/usr/bin/env bash
# On the real BPF path, a thread that waits takes over the delay that its releaser has earned. That is a ratio of the
# kernel's own sums, which a busy host does not change. trial_figures.sh and tests/unit/model have the gains.
source "$(dirname "$0")/harness.bash"
need_bpf

has_held() { jq -se '[.[] | select(.type == "trial" and .speedup > 0).delay_ns] | add > 2e8' profile; }

# expect_credit CALL PROGRAM SCENARIO: most of the delay is earned while the other thread is in that call.
expect_credit() {
    step "$3: $1"
    background "$WORKLOADS/$2" "$3" run 120
    STATUS='0|1' profile_until has_held causalctl experiment start --pid "$pid" "${QUICK[@]}" --wait -o profile
    finish "$pid"
    jq -s "([.[] | select(.type == \"wait\" and .call == \"$1\").credit_ns] | add) / last.held_ns" profile |
        expect_json '. > 0.4 and . < 1.5'
}

expect_credit pthread_mutex_lock truth lock
expect_credit pthread_spin_lock truth spinlock
expect_credit GOMP_critical_start spinning omp-critical

step "a wait has its place and its object, and a latency can end on another thread"
background "$WORKLOADS/truth" critical run 120
profile_until 'has_trials profile' causalctl experiment start --pid "$pid" "${QUICK[@]}" --wait -o profile
finish "$pid"
expect_report '.waits | any(.call == "pthread_barrier_wait" and .site == "barrier_other" and .object == "barrier")' profile
background "$WORKLOADS/latency" across-threads run 120
profile_until 'has_trials profile' causalctl experiment start --pid "$pid" --latency request_begin,request_end --only candidate --wait -o profile
finish "$pid"
expect_report '.results[0] | .kind == "latency" and .progress == "request_begin,request_end"' profile

has_three_trials() { sleep 1 && has_trials "$id" 3; }
# Single links take a while to remove, and the guest has them on every run.
for links in multi ${FIGURES:+single}; do
    step "every call of the credit table, with $links links"
    background "$WORKLOADS/every_call"
    [[ $links == multi ]] || export CAUSALD_NO_MULTI_LINK=1
    start_daemon
    id=$(causalctl experiment start --pid "$pid" "${QUICK[@]}" --duration 5m 2>err)
    wait_until has_three_trials
    causalctl experiment stop "$id" >out
    finish "$pid"
    expect_report '[.waits[] | select(.site == "waits").call] | unique | length == 30' "$id"
    expect_json '[.waits[] | select(.site == "times_out" and .call == "sigtimedwait").credit_ns] == [0]' report.json
    expect_json '[.waits[] | select(.site == "waits").credit_ns] | add > 0' report.json
    finish "$daemon"
done
