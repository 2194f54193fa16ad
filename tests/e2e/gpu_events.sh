#!/usr/bin/env bash
# Events from Debian's real HIP, ROCr and OpenCL libraries, and from a fake CUDA and amd-dbgapi.
# shellcheck source=harness.bash
source "$(dirname "$0")/harness.bash"
need_bpf # but no quiet host
gpu=$BUILD_DIR/tests/gpu
[[ -e /usr/lib/x86_64-linux-gnu/libamdhip64.so.5 ]] || skip "libamdhip64-5 is not installed"
[[ -x $gpu/gpu-truth ]] || skip "ocl-icd-opencl-dev is not installed"
export LD_LIBRARY_PATH=$gpu:$gpu/dbgapi-77 POCL_CACHE_DIR=$SCRATCH/pocl
start_daemon

# follow OPTION...: streams the events of $pid into ./events.
follow() {
    causalctl gpu events --pid "$pid" "$@" >./events 2>>daemon.log &
    follower=$!
}
seen() { jq -se "any($1)" events; }
end_both() {
    finish "$pid"
    wait "$follower" || fail "the stream ended with status $?"
}

step "HIP, loaded after the attach: no-gpu-runtime"
background "$gpu/gpu-calls" hip
follow --format json
wait_until grep -q 'has not loaded' daemon.log
touch go
wait_until seen '.kind == "runtime" and .runtime == "hip" and .state == "loaded"'
wait_until seen ".call == \"hipLaunchKernel\" and .kernel == \"physics::advance\" and .stream == \"0x50\" and .thread == $pid"
wait_until seen '.call == "hipDeviceSynchronize" and .kernel == "physics::advance" and .launches == 1 and .wait_ns > 0'
end_both
seen '.runtime == "hip" and .state == "unloaded"' >/dev/null

step "HIP's mangled launch, and calls that wait only at times"
background "$gpu/gpu-calls" hip-copy
follow --format json
wait_until seen '.call == "hipExtModuleLaunchKernel" and .kernel == "physics::advance" and .stream == "0x51"'
wait_until seen '.call == "hipCtxSynchronize" and .launches == 0 and .wait_ns > 0'
wait_until seen '.call == "hipDeviceSynchronize" and .launches == 1 and .wait_ns > 0'
wait_until seen '.call == "hipMemcpy_spt" and .kernel == "physics::advance" and .wait_ns > 0'
end_both
expect_json '[.[].call | values] | [.[:-1], .[1:]] | transpose | all(. != ["hipMemcpy_spt", "hipMemcpy_spt"])' <(jq -s . events)

step "HIP 7's launches, and one that passes on to another"
background "$gpu/gpu-calls" hip7
follow --format json
wait_until seen '.call == "hipLaunchKernelExC" and .kernel == "physics::advance" and .stream == "0x52"'
wait_until seen '.call == "hipDrvLaunchKernelEx" and .kernel == "gemm" and .stream == "0x53"'
wait_until seen '.call == "hipLaunchByPtr" and .kernel == "physics::advance" and .stream == "0x54"'
wait_until seen '.call == "hipModuleLaunchKernel" and .stream == "0x55"'
wait_until seen '.call == "hipDeviceSynchronize" and .launches == 4 and .wait_ns > 0'

step "it takes its turn with experiments, and with itself"
queued=$(causalctl experiment start --pid "$pid" --progress work_done 2>err)
has_state "$queued" queued >/dev/null
causalctl experiment stop "$queued" >out
causalctl gpu events --pid "$pid" --duration 200ms >later 2>err &
later=$!
wait_until grep -q queued err
[[ ! -s later ]] || fail "two jobs probe at once"
kill -TERM "$follower"
wait "$follower"
wait "$later"
expect_match hipLaunchByPtr later
finish "$pid"

step "OpenCL, with a kernel created before the attach, as text"
background "$gpu/gpu-truth" kernel_critical run
wait_until compgen -G 'pocl/*/*/candidate_kernel/*/*.so'
follow
wait_until grep -E ' sync .*call=clFinish kernel=candidate_kernel launches=1 wait_ns=[0-9]{7}' events
expect_match "^ +[0-9.]+ launch pid=$pid runtime=opencl .*call=clEnqueueNDRangeKernel kernel=candidate_kernel" events
expect_error 1 'has not loaded the ROCm runtime' causalctl gpu objects --pid "$pid"
end_both

step "CUDA, where handles are opaque and change"
background "$gpu/gpu-calls" cuda
follow --format json
wait_until seen '.call == "cuLaunchKernel" and .kernel == "blur" and .stream == "0x60"'
wait_until seen '.call == "cuLaunchKernelEx" and .kernel == "second" and .stream == "0x60"'
wait_until seen '.kind == "sync" and .launches == 2 and .kernel == null and .wait_ns > 1000000'
end_both

step "ROCr's list of code objects, and amd-dbgapi's events"
WAVE_PC=0 background "$gpu/gpu-calls" rocr "$gpu/gfx90a.hsaco"
follow --format json --gpu-debug
wait_until seen '.kind == "code-object-list-updated" and .runtime == "rocr"'
wait_until seen '.kind == "breakpoint-resume"'
expect_json '[.[] | select(.runtime == "dbgapi") | .kind] == ["runtime", "code-object-list-updated", "breakpoint-resume"]' <(jq -s . events)
causalctl gpu objects --pid "$pid" --format json >listing 2>>daemon.log
expect_no_match 'no code object yet|cannot attach' daemon.log
expect_json ".objects | length == 1 and (.[0] | .pid == $pid and .arch == \"gfx90a\" and .bias == $((0x7000000000))
    and .kernels == [\"scale\", \"series\"] and (.uri | startswith(\"memory://\")))" listing
kill -TERM "$follower"
wait "$follower"
wait_until grep -E '^TracerPid:\s0$' "/proc/$pid/status"
finish "$pid"

step "a runtime with no device and no code: gpu-debug-failed and no-code-objects"
background env LD_PRELOAD=libhsa-runtime64.so.1 sleep 60
wait_until grep -q libhsa "/proc/$pid/maps"
expect_status 0 causalctl gpu objects --pid "$pid"
expect_match 'no code object yet' err
idle=$pid
background causalctl gpu events --pid "$idle" --gpu-debug >out 2>err
wait_until grep -q 'warning: amd-dbgapi cannot attach' err
expect_no_match 'has not loaded' err
finish "$idle"
wait "$pid"

step "it ends where its probes pass the host's ceiling, and the next job waits for that to be past"
kill "$daemon"
wait "$daemon"
start_daemon --max-slowdown 5
background "$gpu/gpu-torch" storm
expect_status 1 causalctl gpu events --pid "$pid" --duration 30s
expect_match 'more than the 5% that' err
background causalctl gpu events --pid "$pid" >out 2>err
wait_until grep -q "ten seconds past" err
