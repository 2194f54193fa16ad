#!/usr/bin/env bash
# Profiled programs give the same output as unprofiled ones.
source "$(dirname "$0")/harness.bash"
need_bpf # but no quiet host
need_command go
need_command pigz

was_held() { jq -se 'any(.type == "trial" and .speedup > 0 and .delay_ns > 0)' profile; }

# compare PROGRAM LOCATION
compare() {
    step "${1##*/}"
    "$1" 0.02 >expected
    profile_for 2 was_held causalctl run --progress work_done --only "$2" --speedups 100 -o profile -- "$1" LENGTH
    expect_match . expected
    cmp expected out
}

for habit in "$SOURCE_DIR"/tests/workloads/habits/*.c*; do
    compare "$WORKLOADS/$(basename "${habit%.*}")" candidate
    expect_match '^0 faults' out
    expect_report 'any(.waits[]; .call == "sem_wait") and all(.warnings[]; .code != "calls-unprobed")' profile
done

GOCACHE=$BUILD_DIR/go-cache go build -o go "$SOURCE_DIR/tests/workloads/hotspot.go"
compare ./go main.mix

step pigz
compress() {
    seq $(($1 * 3000000)) >input
    causalctl run --progress syscall:write --only deflate --speedups 50 -o profile -- pigz -9 <input
}
profile_for 2 was_held compress LENGTH
pigz -9 <input | cmp - out
