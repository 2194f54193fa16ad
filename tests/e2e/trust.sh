#!/usr/bin/env bash
# Who may do what, and what a broken, silent or greedy client can do to the others.
source "$(dirname "$0")/harness.bash"
need_bpf # but no quiet host
need_command socat
share_programs
start_daemon --group 61000 --max-stored 9
alice=(setpriv --reuid 61001 --regid 61001 --groups 61000)
bob=(setpriv --reuid 61002 --regid 61002 --groups 61000)
outsider=(setpriv --reuid 61003 --regid 61003 --clear-groups)
runs() { [[ $(<"/proc/$1/comm") == "$2" ]]; }

step "only root and the group are admitted"
expect_error 1 'join the group 61000' "${outsider[@]}" causalctl experiment list
expect_status 0 "${alice[@]}" causalctl experiment list

step "a member may name only what it could ptrace"
background "${alice[@]}" --inh-caps +net_raw --ambient-caps +net_raw sleep 60
wait_until runs "$pid" sleep
expect_error 1 'has capabilities' "${alice[@]}" causalctl experiment start --pid "$pid" --progress main
install -m 111 "$(command -v sleep)" unreadable
background "${alice[@]}" env ./unreadable 60
wait_until runs "$pid" unreadable
expect_error 1 'not dumpable' "${alice[@]}" causalctl experiment start --pid "$pid" --progress main
name=own-$$
cp "$WORKLOADS/restless" "$name"
background "${alice[@]}" env "./$name" steady 600
target=$pid
wait_until runs "$target" "$name"
expect_error 1 'another user' "${bob[@]}" causalctl experiment start --pid "$target" "${QUICK[@]}"
expect_error 1 'another user' "${bob[@]}" causalctl top --pid "$target"
expect_error 1 'another user' "${bob[@]}" causalctl experiment start --comm "$name" "${QUICK[@]}"
expect_error 1 'another user' "${alice[@]}" causalctl experiment start --pid "$target" --with $$ "${QUICK[@]}"
expect_error 1 'root only' "${alice[@]}" causalctl experiment start --pid "$target" "${QUICK[@]}" --gpu-debug
expect_error 1 'root only' "${alice[@]}" causalctl gpu events --pid "$target" --gpu-debug

step "nobody but root sees another user's experiment"
id=$("${alice[@]}" causalctl experiment start --pid "$target" "${QUICK[@]}")
"${bob[@]}" causalctl experiment list --format json | expect_json '.experiments == []'
for verb in 'experiment status' 'experiment stop' 'experiment remove' report; do
    # shellcheck disable=SC2086
    expect_error 1 'no such experiment' "${bob[@]}" causalctl $verb "$id"
done
LC_ALL=C expect_error 2 'Permission denied' "${alice[@]}" ls state
wait_until has_trials "$id"
"${alice[@]}" causalctl report "$id" --format json | expect_json '.results[0].location == "candidate"'

step "limits on jobs and stored experiments"
start=("${alice[@]}" causalctl experiment start --pid "$target" "${QUICK[@]}")
queued=()
for _ in {2..8}; do queued+=("$("${start[@]}" 2>/dev/null)"); done
expect_error 1 'too many jobs' "${start[@]}"
for other in "${queued[@]}"; do causalctl experiment stop "$other" >/dev/null; done
causalctl experiment stop "$("${start[@]}" 2>/dev/null)" >/dev/null
expect_error 1 'limit of 9 stored' "${start[@]}"
causalctl experiment remove "${queued[@]}"

step "broken requests"
ask() { socat -t 5 - "UNIX-CONNECT:$CAUSAL_SOCKET" 2>/dev/null | tr '\0' '\n' || true; }
call() { printf '{"method":"io.causald.%s","parameters":%s}\0' "$1" "$2" | ask; }
printf 'GET / HTTP/1.0\r\n\r\n\0' | ask | expect_json '.error == "io.causald.BadRequest"'
head -c 66000 /dev/zero | tr '\0' '[' | ask | expect_json '.parameters.message | test("64 KiB")'
call Explode '{}' | expect_json '.error == "org.varlink.service.MethodNotFound"'
call Status '[]' | expect_json '.error == "io.causald.BadRequest"'
call Start '{}' | expect_json '.parameters.message | test("needs a target")'
call Start '{"max_slowdown_pct":5}' | expect_json '.parameters.message | test("malformed.*max_slowdown_pct")'
call Start '{"targets":5}' | expect_json '.error == "io.causald.BadRequest"'
call Start '{"targets":[{"kind":"pid","fd":0}]}' | expect_json '.parameters.message | test("pidfd")'
call Start '{"options":{"duration_ns":-1}}' | expect_json '.parameters.message | test("24h")'
call Run '{"kind":"experiment"}' | expect_json '.error == "io.causald.BadRequest"'
printf '{"method":"io.causald.List"}\0{"method":"org.varlink.service.GetInfo"}\0' | ask | jq -s . |
    expect_json '.[0].parameters.experiments and .[1].parameters.product == "causald"'

step "silent clients, and one that never reads, delay nobody"
silent=()
for _ in {1..16}; do
    background "${bob[@]}" socat -u "UNIX-CONNECT:$CAUSAL_SOCKET" /dev/null
    silent+=("$pid")
done
is_refused() { "${bob[@]}" causalctl experiment list 2>&1 | grep -q 'too many clients' || ((PIPESTATUS[1] == 0)); }
wait_until is_refused
printf '{"method":"io.causald.List"}\0%.0s' {1..20000} >flood
background socat -u OPEN:flood "UNIX-CONNECT:$CAUSAL_SOCKET"
expect_status 0 timeout 5 "${alice[@]}" causalctl experiment stop "$id"
finish "$target"

step "the right to profile is checked again at an exec"
install -m 111 "$WORKLOADS/restless" secret
background "${alice[@]}" env "./$name" become 120 ./secret steady 120
wait_until runs "$pid" "$name"
id=$("${alice[@]}" causalctl experiment start --pid "$pid" --progress work_done --duration 5m)
wait_until has_trials "$id"
kill -USR2 "$pid"
wait_until runs "$pid" secret
wait_until has_state "$id" finished
expect_no_match secret "state/$id.jsonl"
finish "$pid"

step "silent clients are dropped in the end"
for pid in "${silent[@]}"; do wait_until is_gone "$pid"; done
