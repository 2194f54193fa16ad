#!/usr/bin/env bash
# The life of experiments on a listening daemon: start, queue, stop, list, report and remove.
source "$(dirname "$0")/harness.bash"
need_bpf
start_daemon --max-slowdown 90
background "$WORKLOADS/restless" steady 120
start=(causalctl experiment start --pid "$pid")

step "bad input is refused, and leaves nothing behind"
expect_error 1 'no_such_function' "${start[@]}" --progress no_such_function
expect_error 1 'no_such_function' "${start[@]}" --progress work_done --only no_such_function --wait -o profile
expect_error 1 '--progress' "${start[@]}"
expect_error 1 'no running process' causalctl experiment start --comm no-such-name --progress work_done
expect_error 1 'no-such.service|cgroup2' causalctl experiment start --unit no-such --progress work_done
expect_error 1 'causald itself' causalctl experiment start --pid "$daemon" --progress main
thread=$(find "/proc/$pid/task" -mindepth 1 -maxdepth 1 ! -name "$pid" -printf '%f')
expect_error 1 'is a thread' causalctl experiment start --pid "$thread" --progress work_done
expect_error 1 'no such experiment' causalctl experiment status ../../etc/passwd
[[ ! -e profile && -z $(ls state) ]] || fail "something was left: $(ls . state)"

step "one runs, and others queue"
expect_status 0 "${start[@]}" "${QUICK[@]}" --max-slowdown 95
expect_match 'will be slowed, by at most 90%' err
first=$(<out)
second=$("${start[@]}" "${QUICK[@]}" --duration 500ms)
third=$("${start[@]}" "${QUICK[@]}")
causalctl experiment list --format json |
    expect_json "[.experiments[] | .id, .state] == [\"$first\", \"running\", \"$second\", \"queued\", \"$third\", \"queued\"]"
expect_error 1 'still running' causalctl experiment remove "$first"
causalctl experiment stop "$third" --format json | expect_json '.state == "stopped" and (.reason | test("queue"))'

step "it can be read while it runs, and keeps its trials when stopped"
wait_until has_trials "$first" 2
expect_report '.results[0].location == "candidate"' "$first"
expect_status 0 causalctl experiment stop "$first"
expect_match '^state +stopped' out
expect_report '.results[0].points[0].speedup == 50' "$first"
wait_until has_state "$second" finished

step "remove"
causalctl experiment remove "$first" "$third"
expect_status 0 causalctl experiment list
expect_match "^$second +finished" out
[[ $(ls state) == "$second.json"$'\n'"$second.jsonl" ]] || fail "the state folder holds: $(ls state)"

step "on a terminal there is a live line, and Ctrl-C keeps what there is"
mkfifo keys
exec {keys}<>keys
background env TERM=xterm script --quiet --flush --return --log-in /dev/null --log-out screen \
    --command "exec env --default-signal=INT ${start[*]} ${QUICK[*]} --wait -o profile" <keys >/dev/null
wait_until grep -Eq 's/60s +[2-9] trials' screen
printf '\003' >&"$keys"
wait "$pid"
expect_report '.results[0].location == "candidate"' profile
tail -n 1 profile | expect_json '.state == "stopped"'

step "with no progress event, the report says why it is empty"
"${start[@]}" --progress never_called --only candidate --duration 1s --wait -o profile >out 2>err || true
grep -qi 'progress' out err || fail "no reason was given"
expect_report '(.results | length) == 0 and any(.warnings[]; .message | test("progress"))' profile
