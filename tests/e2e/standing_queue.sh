#!/usr/bin/env bash
# Trials measure the whole latency of a queue that never empties.
source "$(dirname "$0")/harness.bash"
need_bpf

step "16 requests are always in flight, also at the attach"
background "$WORKLOADS/standing_queue" >means
wait_until test -s means
expect_status 0 causalctl experiment start --pid "$pid" --method trials --only answer --speedups 10 \
    --latency request_begin,request_end --duration 3s --wait -o profile
expect_report ".progress[0].baseline_ns / $(tail -n 1 means) | . > 0.5 and . < 2" profile
expect_json 'all(.warnings[]; .code != "latency-unpaired")' report.json
finish "$pid"
