#!/usr/bin/env bash
# Whatever fails, the daemon serves on, the target runs on, and finished trials are kept.
source "$(dirname "$0")/harness.bash"
need_bpf # but no quiet host
# In a mount namespace of its own, for a small disk that nothing else sees.
if [[ -z ${UNSHARED:-} ]]; then
    UNSHARED=1 unshare --mount bash "$SOURCE_DIR/tests/e2e/faults.sh"
    exit
fi
mkdir state
mount -t tmpfs -o size=1m none state
start_daemon
restless=$WORKLOADS/restless
await_two_more_trials() { wait_until has_trials "$1" "$(causalctl report "$1" --format json | jq '.results[0].points[0].trials + 2')"; }
kept() { expect_report '.results[0].location == "candidate"' "$1"; }

step "a target that is killed, forks or execs without pause"
profile_to_the_end() {
    background "$restless" "$@"
    causalctl experiment start --pid "$pid" "${QUICK[@]}" --wait -o profile
}
for mode in crash fork exec; do
    profile_for 2 'has_trials profile' profile_to_the_end "$mode" LENGTH
    id=$(head -n 1 out)
    wait_until has_state "$id" finished
    kept "$id"
    status=0
    wait "$pid" 2>/dev/null || status=$?
    [[ $mode:$status == @(crash:137|fork:0|exec:0) ]] || fail "$mode ended with status $status"
done

background "$restless" slow 600 >bursts
target=$pid
start=(causalctl experiment start --pid "$target" "${QUICK[@]}")

step "a client that vanishes leaves its experiment running"
background "${start[@]}" --wait >id 2>/dev/null
wait_until test -s id
kill -HUP "$pid"
wait "$pid" || true
id=$(<id)
wait_until has_trials "$id"
has_state "$id" running || fail "a hangup stopped the experiment"

step "a stopped daemon holds nothing, and goes on afterwards"
worker=$(pgrep -P "$daemon")
brake_ticks() { cat "/proc/$worker"/task/*/stat | sed 's/.*) //' | awk '$39 == 1 { n++; t += $12 + $13 } END { print t; exit !n }'; }
has_braked() { (($(brake_ticks) > 0)); }
wait_until has_braked
kill -STOP "$daemon"
sleep 0.7
before=$(brake_ticks)
sleep 1
after=$(brake_ticks)
kill -CONT "$daemon"
((after == before)) || fail "the brakes ran for $((after - before)) ticks without a daemon"
await_two_more_trials "$id"

step "a target that pauses"
kill -STOP "$target"
sleep 1.5
kill -CONT "$target"
await_two_more_trials "$id"
expect_report 'any(.warnings[]; .code == "paused")' "$id"

step "a ring buffer that overflows"
kill -STOP "$worker"
kill -USR1 "$target"
wait_until test -s bursts
kill -CONT "$worker"
await_two_more_trials "$id"
causalctl experiment stop "$id" >out
expect_report 'any(.warnings[]; .code == "lost-records") and .results[0].location == "candidate"' "$id"

step "a worker that is killed"
id=$("${start[@]}")
wait_until has_trials "$id"
worker=$(pgrep -P "$daemon")
[[ $(<"/proc/$worker/oom_score_adj") == 1000 ]] || fail "the kernel would not choose the worker when memory runs out"
kill -KILL "$worker"
wait_until has_state "$id" interrupted
kept "$id"
expect_json '.runs[0] | .state == null and .slowdown_pct > 0 and .elapsed_ns > 0' report.json

step "a record that a power cut left empty"
: >"state/$id.json"
causalctl experiment list --format json | expect_json "any(.experiments[]; .id == \"$id\" and (.reason | test(\"damaged\")))"
kept "$id"
expect_status 0 causalctl experiment remove "$id"

step "a profile stops growing while a report can still open it"
id=$("${start[@]}")
truncate --size 1000M "state/$id.jsonl"
wait_until has_state "$id" stopped
causalctl experiment status "$id" --format json | expect_json '.reason | test("1 GiB")'
(($(stat -c %s "state/$id.jsonl") < 1 << 30)) || fail "the profile outgrew the limit"
causalctl experiment remove "$id"

step "a full disk"
id=$("${start[@]}")
wait_until has_trials "$id"
head -c 1M /dev/zero >state/filler 2>/dev/null || true
wait_until has_state "$id" failed
causalctl experiment status "$id" --format json | expect_json '.reason | test("No space")'
kept "$id"
expect_json 'any(.warnings[]; .code == "failed") and all(.warnings[]; .code != "unfinished")' report.json
expect_error 1 'No space.*make room' "${start[@]}"
rm state/filler

step "-o on a full disk leaves what was there"
mkdir small
mount -t tmpfs -o size=64k none small
echo old | tee small/plain >small/linked
ln small/linked small/twin
ln -s small/plain link
chmod 640 small/plain
for file in link small/linked small/new; do
    expect_error 1 'No space' causalctl report "$id" --format html -o "$file"
done
[[ $(cat small/*) == $'old\nold\nold' && $(find small -type f | wc -l) == 3 ]] || fail "a fragment was left"
head -c 64k /dev/zero >small/filler 2>/dev/null || true
expect_kept() {
    expect_status 1 causalctl "$@"
    expect_match 'cannot write small/.*No space.*the profile is kept' err
    causalctl report "$(grep -oP 'the profile is kept.* as \K\S+' err)" >/dev/null
}
forecast=(--method forecast "${BRISK[@]}" --progress work_done)
expect_kept experiment start --pid "$target" "${forecast[@]}" --duration 2s --wait -o small/plain
expect_kept run "${forecast[@]}" -o small/new -- "$restless" slow 2
rm small/filler
[[ $(cat small/*) == $'old\nold\nold' && $(find small -type f | wc -l) == 3 ]] || fail "a fragment was left"
causalctl report "$id" -o link
causalctl report "$id" -o small/linked
causalctl report "$id" -o /dev/stdout | cmp - small/plain
cmp small/twin small/plain
[[ -L link && $(stat -c %a small/plain) == 640 ]] || fail "the link or the mode was lost"
umount small

step "the daemon is stopped in mid-trial"
id=$("${start[@]}")
wait_until has_trials "$id"
kill -TERM "$daemon"
wait "$daemon"
start_daemon
causalctl experiment status "$id" --format json | expect_json '.state == "stopped" and (.reason | test("daemon"))'
kept "$id"

! is_gone "$target" || fail "the target died"
