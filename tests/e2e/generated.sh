#!/usr/bin/env bash
# Generated code is named from a perf map or a jitdump. tests/bench/node tries real runtimes.
source "$(dirname "$0")/harness.bash"
need_bpf
export CAUSAL_METHOD=forecast

# Samples of a loop under the other's name are those just after the change, at most.
names_are_right() {
    causalctl report profile --format folded | awk '
        /;first;first.loop / {first += $NF} /;second;second.loop / {second += $NF} /;first;second.loop |;second;first.loop / {wrong += $NF}
        END {exit !(first > 4 * wrong && second > 4 * wrong)}'
}

has_both() { grep -q "first loop" profile && grep -q "second loop" profile; }
record() { profile_for 2 "$1" causalctl experiment start --pid "$2" --progress syscall:getppid --duration LENGTHs --wait -o profile; }

step "a jitdump, with lines, of code that is replaced and moves"
background "$WORKLOADS/generator" dump
record has_both "$pid"
names_are_right
expect_report 'first(.results[] | select(.location == "second loop")) | .file == "/made/loops.x" and .line == 20' profile
finish "$pid"

step "a perf map in the process's own /tmp, under its own pid"
background unshare --mount --pid --fork --kill-child sh -c "exec 3<'$WORKLOADS/generator'; mount -t tmpfs none /tmp; exec /proc/self/fd/3 map"
wait_until pgrep -P "$pid"
inner=$(pgrep -P "$pid")
wait_until test -s "/proc/$inner/root/tmp/perf-1.map"
record has_both "$inner"
names_are_right

step "another user's map is not read"
chown nobody "/proc/$inner/root/tmp/perf-1.map"
record 'grep -q "\"second\"" profile' "$inner"
expect_no_match '(first|second) loop' profile
