#!/usr/bin/env bash
# A program that copies its code lives through every way of counting its progress, and is counted right.
source "$(dirname "$0")/harness.bash"
need_bpf
causalctl doctor --format json >checks || true
jq -e '.. | objects | select(.name == "breakpoints").ok' checks >/dev/null || skip "no hardware breakpoints"

step "a function, a mark and a latency, on threads that come and go"
background "$WORKLOADS/copier" 60
wait_until grep -q copier "/proc/$pid/maps"
expect_status 0 causalctl experiment start --pid "$pid" --method forecast --duration 1500ms --wait -o profile \
    --progress served --progress usdt:causal:progress --progress syscall:getppid --latency handle,served
expect_report '[.progress[] | select(.kind == "throughput").baseline_ns] | length == 3 and max < 1.1 * min' profile

step "points"
causalctl points --pid "$pid" --duration 500ms --format json |
    expect_json 'any(.points[]; .point == "usdt:causal:progress" and .rate_per_s > 0)'
! is_gone "$pid" || fail "the program died"
finish "$pid"

step "code that is moved under the probe is still counted"
expect_status 0 causalctl run --method forecast --progress clear -o profile -- "$WORKLOADS/oddity" 1 late
expect_report '.progress[0].baseline_ns > 0' profile
