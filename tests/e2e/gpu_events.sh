#!/usr/bin/env bash
# Events from Debian's real HIP, ROCr and OpenCL libraries, and from a fake CUDA and amd-dbgapi.
# shellcheck source=harness.bash
source "$(dirname "$0")/harness.bash"
need_bpf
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

step "HIP, loaded after the attach"
background "$gpu/gpu-calls" hip
follow --format json
wait_until grep -q 'has not loaded' daemon.log
touch go
wait_until seen '.kind == "runtime" and .runtime == "hip" and .state == "loaded"'
wait_until seen ".call == \"hipLaunchKernel\" and .kernel == \"physics::advance\" and .stream == \"0x50\" and .thread == $pid"
wait_until seen '.call == "hipDeviceSynchronize" and .kernel == "physics::advance" and .launches == 1 and .wait_ns > 0'
end_both
seen '.runtime == "hip" and .state == "unloaded"' >/dev/null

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
causalctl gpu objects --pid "$pid" --format json >listing
expect_json ".objects | length == 1 and (.[0] | .pid == $pid and .arch == \"gfx90a\" and .bias == $((0x7000000000))
    and .kernels == [\"scale\", \"series\"] and (.uri | startswith(\"memory://\")))" listing
kill -TERM "$follower"
wait "$follower"
wait_until grep -E '^TracerPid:\s0$' "/proc/$pid/status"
