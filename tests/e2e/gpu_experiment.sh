#!/usr/bin/env bash
# Kernels as locations. tests/bench/gpu measures accuracy.
# shellcheck source=harness.bash
source "$(dirname "$0")/harness.bash"
need_bpf
# shellcheck source=gpu.bash
source "$SOURCE_DIR/tests/e2e/gpu.bash"
[[ -x $gpu/gpu-truth ]] || skip "ocl-icd-opencl-dev is not installed"
export LD_LIBRARY_PATH=$gpu:$gpu/dbgapi-77 POCL_CACHE_DIR=$SCRATCH/pocl
touch go
"$gpu/gpu-truth" kernel_critical run 0.01 >out # compiles the kernel
start_daemon

step "a kernel on the critical path is found, and leads the host's functions"
background "$gpu/gpu-truth" kernel_critical run 200
start
gain gpu:candidate_kernel 22 55
wait_until reported 'any(.results[]; .location == "other_work")'
stop
expect_report '.results[0].location == "gpu:candidate_kernel" and all(.warnings[]; .code != "idle-target")' "$id"
finish "$pid"

step "host code that is hidden behind a kernel gains nothing, where a plain pause would show 30"
background "$gpu/gpu-truth" host_hidden run 200
start --only candidate
gain candidate -25 15
stop
finish "$pid"

step "a kernel that never runs is an error, also in a launched command"
STATUS=1 profile_for 2 'grep "gpu:other never ran; name a kernel that did: candidate_kernel" err' \
    causalctl run --progress work_done --only gpu:other -- "$gpu/gpu-truth" kernel_critical run LENGTH

step "with a sync that spins, one kernel by name, and two as the work at their sync"
background "$gpu/gpu-calls" cuda
start
gain 'gpu:work at calls.c:[0-9]+' 22 45
gain gpu:blur 6 28
stop
finish "$pid"

step "what is not modelled is said"
background "$gpu/gpu-calls" streams
start --only gpu:first
wait_until reported '.results[0]'
stop
expect_report '[.warnings[].code] | contains(["gpu-concurrent-streams", "gpu-graphs", "gpu-kernel-not-alone"])' "$id"
finish "$pid"
background "$gpu/gpu-calls" threads
start --only gpu:first
wait_until reported 'any(.warnings[]; .code == "gpu-concurrent-streams")'
stop
finish "$pid"

step "waves are sampled between trials, and named by the decoder"
place=$(causalctl gpu disasm "$gpu/gfx90a.hsaco" --kernel series --format json |
    jq -sc '[.[1].instructions[] | select(.line)][3] | del(.size)')
WAVE_PC=$(jq .address <<<"$place") background "$gpu/gpu-calls" rocr "$gpu/gfx90a.hsaco"
start --only work_done --gpu-debug
wait_until reported '.results[0].points[0].trials >= 2'
stop
jq -s 'map(select(.type == "gpu_samples"))' "state/$id.jsonl" >samples
expect_json "length > 0 and all(.kernel == \"series\" and .count % 16 == 0 and {address, instruction, file, line} == $place)" samples
causalctl report "$id" >out
expect_match series out
