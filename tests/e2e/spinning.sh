#!/usr/bin/env bash
# Spin loops in real binaries are found, and are waiting. tests/bench/spinning holds the figures.
# shellcheck source=harness.bash
. "$(dirname "$0")/harness.bash"
source "$SOURCE_DIR/tests/e2e/profiles.bash"
need_bpf
export CAUSAL_METHOD=forecast

for scenario in omp-critical polled-ring; do
    step "$scenario"
    background "$WORKLOADS/spinning" "$scenario" run 60
    profile_for 2 'has_samples profile 500' causalctl experiment start --pid "$pid" "${BRISK[@]}" --progress work_done --duration LENGTHs --wait -o profile
    finish "$pid"
    jq -s . profile | expect_json 'any(.type == "frame" and .spins)'
    expect_report 'any(.results[]; .location == "candidate" and .sample_share > 5) and
        all(.results[]; .location == "candidate" or .location == "other_work" or .sample_share < 5)' profile
done
