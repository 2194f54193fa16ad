#!/usr/bin/env bash
# System calls are counted by name, however they enter the kernel.
source "$(dirname "$0")/harness.bash"
need_bpf
export CAUSAL_METHOD=forecast
[[ $(uname -m) == x86_64 ]] || skip "these are the ways into an x86-64 kernel"
"$WORKLOADS/entrances" 1 || skip "the kernel takes no 32-bit system calls"

step "64-bit, x32 and i386 calls, and operations of socketcall"
background "$WORKLOADS/entrances" 60
wait_until grep -q entrances "/proc/$pid/maps"
expect_status 0 causalctl points --pid "$pid" --duration 1s --format json
jq '[.. | objects | select(.kind == "syscall")] | (map(.rate_per_s) | add / 10) as $rounds |
    map({(.point): (.rate_per_s / $rounds | round)}) | add' out |
    expect_json '. == {"syscall:writev": 1, "syscall:write": 2, "syscall:sendto": 3, "syscall:recvfrom": 4}'
