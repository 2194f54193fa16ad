#!/usr/bin/env bash
# Kernels in a forecast, on the fake CUDA and on PoCL. The programs of tests/gpu have the true gains.
# shellcheck source=harness.bash
source "$(dirname "$0")/harness.bash"
need_bpf
export CAUSAL_METHOD=forecast
gpu=$BUILD_DIR/tests/gpu
export POCL_CACHE_DIR=$SCRATCH/pocl

forecast() {
    expect_status 0 causalctl experiment start --pid "$pid" --progress work_done --duration 2s --wait \
        -o profile "${BRISK[@]}" "$@"
    finish "$pid"
}
gain() { echo "(first(.results[] | select(.location | test(\"$1\"))).points[] | select(.speedup == 50).gain)"; }

step "one recording answers for the work at each sync"
background "$gpu/gpu-torch" callers
forecast
expect_report '[.results[] | select(.location_kind == "gpu" and .verdict == "gain")] | length >= 2' profile
expect_figure '[.results[] | select(.location_kind == "gpu").points[] | select(.speedup == 50).gain] |
    .[0] > 18 and .[0] < 38 and .[1] > 6 and .[1] < 22' profile

step "a full launch queue sets the pace"
background "$gpu/gpu-torch" queue
forecast
expect_report "$(gain 'queued work') > $(gain host_work)" profile
expect_figure "$(gain 'queued work') > 30 and $(gain host_work) < 10" profile

step "a runtime's own threads are the device"
"$gpu/gpu-truth" kernel_critical run 0.01 >out # compiles the kernel
background "$gpu/gpu-truth" kernel_critical run
forecast --only gpu:candidate_kernel
expect_report "$(gain gpu:candidate_kernel) > 0" profile
expect_figure "$(gain gpu:candidate_kernel) | . > 25 and . < 50" profile

step "a kernel that never ran is an error"
background "$gpu/gpu-torch" pinned
expect_status 1 causalctl experiment start --pid "$pid" "${BRISK[@]}" --only gpu:absent --duration 1s --wait
expect_match 'gpu:absent never ran' err
