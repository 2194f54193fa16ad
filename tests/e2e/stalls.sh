#!/usr/bin/env bash
# The rules that keep a stall from hurting the host, and the budget for harm.
# shellcheck source=harness.bash
. "$(dirname "$0")/harness.bash"
need_bpf
(($(nproc) >= 2)) || skip "this needs two CPUs"

trials() { jq -s '[.[] | select(.type == "trial")]' profile; }
was_void() { trials | jq -e "any(.void == \"$1\")"; }

background "$WORKLOADS/overhead" two-loops run 600
target=$pid
profile=(causalctl experiment start --pid "$target" --progress work_done --only candidate --wait -o profile)

step "a speedup that would stall a CPU for good meets the cap, and the target goes on"
STATUS='0|1' profile_until 'was_void stall-cap' "${profile[@]}" --speedups 100
trials | expect_json 'all(.points[0].count > 0)'

step "outsiders that queue behind a brake get their CPUs"
mapfile -t threads < <(ps -L -o tid= -p "$target" | sort -n)
mapfile -t cpus < <(allowed_cpus)
taskset -pc "${cpus[0]}" $((threads[1])) >/dev/null
taskset -pc "${cpus[1]}" $((threads[2])) >/dev/null
background taskset -c "${cpus[0]}" timeout 120 sh -c 'while :; do :; done'
STATUS='0|1' profile_until 'was_void outsiders-waiting' "${profile[@]}" --speedups 75
finish "$pid"

step "baselines stall for the profiler's own costs as often as trials do"
stalls() { trials | jq "map(select(.speedup == $1).stalls) | add"; }
# shellcheck disable=SC2016
STATUS='0|1' profile_until '(($(stalls 50) >= 20))' causalctl experiment start --pid "$target" --progress work_done \
    --only lock_often --speedups 50 --wait -o profile
((5 * $(stalls 0) > $(stalls 50))) || fail "$(stalls 0) stalls in baselines, and $(stalls 50) in trials of code that never runs"

step "--max-slowdown spaces the trials"
profile_until 'has_trials profile 2' "${profile[@]}" --speedups 50 --max-slowdown 3
# shellcheck disable=SC2016
trials | expect_json 'map(select(.speedup > 0)) | (.[0].start_ns + 9e9) as $limit
    | map(select(.start_ns < $limit).delay_ns) | add > 0 and add <= 0.03 * 10e9'
expect_match 'slowed the target by' <(tr -s '\n ' ' ' <out)
expect_report '.runs[0] | .probing_pct > 0 and .slowdown_pct >= .probing_pct' profile

step "a point that turns too hot for --max-slowdown ends the experiment"
kill -STOP "$target"
background "$WORKLOADS/restless" slow 120 >bursts
bursting=$pid
background causalctl experiment start --pid "$pid" --progress pthread_barrier_wait --only candidate --max-slowdown 5 --wait >out 2>err
wait_until grep -q "will be slowed" err
was_ended() { kill -USR1 "$bursting" && grep -q 'alone cost about .*raise --max-slowdown' err; }
wait_until was_ended
finish "$bursting"

step "so do the hooks, on a target that does nothing but switch"
background "$WORKLOADS/overhead" switches run 120
expect_status 1 causalctl experiment start --pid "$pid" --progress syscall:write --max-slowdown 2 --wait
expect_match 'alone cost about .*raise --max-slowdown' err
finish "$pid"
kill -CONT "$target"

step "brakes that cannot be real-time are refused"
expect_status 1 setpriv --bounding-set=-sys_nice prlimit --rtprio=0 causalctl experiment start --pid "$target" --progress work_done --wait
expect_match 'real-time thread.*CAP_SYS_NICE' err

step "a thread on isolated CPUs is refused"
cp /sys/devices/system/cpu/online isolated
expect_status 1 unshare --mount sh -c 'mount --bind isolated /sys/devices/system/cpu/isolated && exec "$@"' - \
    causalctl experiment start --pid "$target" --progress work_done --wait
expect_match 'isolated CPUs' err

step "a real-time thread is refused"
background chrt --fifo 1 sleep 20
wait_until grep -q sleep "/proc/$pid/comm"
expect_status 1 causalctl experiment start --pid "$pid" --progress syscall:write --wait
expect_match 'is real-time.*--exclude-thread' err

step "a trial in which the target's cgroup was throttled is void"
if [[ -d /sys/fs/cgroup/cpu ]]; then
    group=/sys/fs/cgroup/cpu/causald-test-$$ quota=cpu.cfs_quota_us
else
    group=/sys/fs/cgroup/causald-test-$$ quota=cpu.max
fi
mkdir "$group"
status=0
(echo 50000 >"$group/$quota" && echo "$target" >"$group/cgroup.procs" &&
    STATUS='0|1' profile_until 'was_void throttled' "${profile[@]}" --speedups 20) || status=$?
finish "$target"
rmdir "$group"
((status == 0))
expect_match 'CPU quota' err
