#!/usr/bin/env bash
# A system call that is made millions of times a second gets its true rate, though counting halves that.
source "$(dirname "$0")/harness.bash"
need_bpf
[[ -e /proc/self/io ]] || skip "this kernel does not count a process's writes"
background dd if=/dev/zero of=/dev/null bs=64

writes() { awk '/^syscw/ { print $2 }' "/proc/$pid/io"; }

# measure COMMAND...: runs it, and sets $is_true to a filter that compares a rate with the kernel's own count.
measure() {
    local before start_us=${EPOCHREALTIME//[!0-9]/}
    before=$(writes)
    expect_status 0 "$@"
    is_true="/ $((($(writes) - before) * 1000000 / (${EPOCHREALTIME//[!0-9]/} - start_us))) | . > 0.6 and . < 1.6"
}

step "in a forecast"
measure causalctl experiment start --pid "$pid" --progress syscall:write --method forecast --duration 3s --wait -o profile
expect_report "1e9 / .progress[0].baseline_ns $is_true" profile

step "in points"
measure causalctl points --pid "$pid" --duration 1500ms --format json
expect_json "first(.points[] | select(.point == \"syscall:write\")).rate_per_s $is_true" out
