#!/usr/bin/env bash
# causalctl top and points, on a target whose name a shell and a terminal would misread.
source "$(dirname "$0")/harness.bash"
need_bpf
export CAUSAL_METHOD=forecast
name=$'a b\e[31m$(x)'
cp "$WORKLOADS/restless" "$name"
background "./$name" steady 60

step top
expect_status 0 causalctl top --pid "$pid" --duration 500ms
expect_match "% +$pid +candidate" out
expect_match "causalctl experiment start --pid $pid --method forecast --wait" out
expect_match 'a b.*\[31m' out
expect_no_match $'\e' out
causalctl top --pid "$pid" --duration 300ms --format json | expect_json "[.processes[].pid] == [$pid]"
finish "$pid"

step points
background "$BUILD_DIR/examples/sitegen"
expect_status 0 causalctl points --pid "$pid" --duration 500ms
expect_match '[1-9][0-9.]+ +mark +.*page' out
