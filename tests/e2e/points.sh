#!/usr/bin/env bash
# Every kind of progress point, and the marks of causal.h and coz.h.
source "$(dirname "$0")/harness.bash"
source "$SOURCE_DIR/tests/e2e/profiles.bash"
need_bpf
# Half of each request, made twice as fast, gains 25.
halve=(--only candidate --speedups 50)
has_enough() { reports "[.results[].points[0].trials] | length >= 3 and min >= $ENOUGH" profile; }

step "each kind counts the same, and latency is taken from the middle of a request"
background "$WORKLOADS/requests" 300
wait_until grep -q requests "/proc/$pid/maps"
start=(causalctl experiment start --pid "$pid" "${halve[@]}" --wait -o profile)
profile_until 'has_enough && has_trials profile 5' "${start[@]}" \
    --progress work_done --progress "requests.c:$(line_of requests.c served)" --progress usdt:shop:guarded \
    --progress syscall:getppid --latency candidate,work_done
jq -s '[.[] | select(.type == "trial") | .points[]] | group_by(.id) | map(map(.count) | add)' profile |
    expect_json 'length == 5 and min > 100 and max < 1.1 * min'
expect_gain profile '^work_done$' 20 30
expect_gain profile '^candidate,work_done$' 20 30

step "with no point given, causal.h's marks are used"
profile_until has_enough "${start[@]}"
expect_report '[.results[].kind] | sort == ["latency", "throughput", "throughput"]' profile
expect_gain profile order 20 30
expect_gain profile request 20 30

step "a profile without results says why"
STATUS=1 profile_for 1 "grep 'never reached .main' err" "${start[@]}" --progress main --duration LENGTHs
finish "$pid"

[[ -e /usr/include/coz.h ]] || skip "all has passed but coz.h's marks: coz-profiler is not installed"

step "coz.h's marks count under run, across exec and fork"
gcc -O2 -g -w -DWITH_COZ "$SOURCE_DIR/tests/workloads/requests.c" -o marked
profile_until has_enough causalctl run "${halve[@]}" -o profile -- sh -c './marked 120; true'
expect_report '[.results[].kind] | sort == ["latency", "throughput", "throughput"]' profile
expect_gain profile order 20 30
expect_gain profile request 20 30

step "in a running program they cannot, and the error says what does"
background ./marked 60
wait_until grep -q marked "/proc/$pid/maps"
expect_error 1 'FILE:LINE' causalctl experiment start --pid "$pid" --wait
