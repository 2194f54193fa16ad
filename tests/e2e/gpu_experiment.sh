#!/usr/bin/env bash
# Kernels as locations. The bounds tell a right model from a wrong one; tests/bench/gpu measures accuracy.
# shellcheck source=harness.bash
source "$(dirname "$0")/harness.bash"
need_bpf
gpu=$BUILD_DIR/tests/gpu
[[ -x $gpu/gpu-truth ]] || skip "ocl-icd-opencl-dev is not installed"
export LD_LIBRARY_PATH=$gpu:$gpu/dbgapi-77 POCL_CACHE_DIR=$SCRATCH/pocl
touch go

profile() { causalctl experiment start --pid "$pid" --progress work_done --speedups 50 --wait -o profile "$@"; }
# gain LOCATION LOW HIGH
gain() {
    expect_report "any(.results[]; (.location | test(\"^$1$\")) and .points[0].gain > $2 and .points[0].gain < $3)" profile
}

step "a kernel on the critical path leads the host's functions by default"
expect_status 0 causalctl run --progress work_done --speedups 50 --duration 6s -o profile -- \
    "$gpu/gpu-truth" kernel_critical run
expect_report '.results[0].location == "gpu:candidate_kernel" and any(.results[]; .location == "other_work")' profile
expect_report 'all(.warnings[]; .code != "idle-target")' profile
gain gpu:candidate_kernel 25 55

step "host code that is hidden behind a kernel gains nothing, where a plain pause would show 30"
background "$gpu/gpu-truth" host_hidden run
expect_status 0 profile --only candidate --duration 4s
gain candidate -15 15
expect_status 1 profile --only gpu:other --duration 1s
expect_match 'gpu:other never ran; name a kernel that did: candidate_kernel' err
finish "$pid"

step "with a sync that spins, one kernel by name, and two as the work at their sync"
background "$gpu/gpu-calls" cuda
expect_status 0 profile --duration 5s
gain gpu:blur 8 25
gain 'gpu:work at calls.c:[0-9]+' 25 42
finish "$pid"

step "what is not modelled is said"
background "$gpu/gpu-calls" streams
expect_status 0 profile --only gpu:first --duration 1500ms
expect_report '[.warnings[].code] | contains(["gpu-concurrent-streams", "gpu-graphs", "gpu-kernel-not-alone"])' profile
finish "$pid"

step "waves are sampled between trials, and named by the decoder"
place=$(causalctl gpu disasm "$gpu/gfx90a.hsaco" --kernel series --format json | jq -sc '[.[1].instructions[] | select(.line)][3]')
WAVE_PC=$(jq .address <<<"$place") background "$gpu/gpu-calls" rocr "$gpu/gfx90a.hsaco"
expect_status 0 profile --only work_done --gpu-debug --duration 2s
jq -s 'map(select(.type == "gpu_samples"))' profile >samples
expect_json "length > 0 and all(.kernel == \"series\" and .count % 16 == 0 and
    {address, instruction, file, line} == ($place | del(.size)))" samples
causalctl report profile >out
expect_match 'series' out
