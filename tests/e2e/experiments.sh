#!/usr/bin/env bash
# The life of experiments on a listening daemon: start, queue, stop, list, report and remove.
source "$(dirname "$0")/harness.bash"
need_bpf # but no quiet host
start_daemon
background "$WORKLOADS/restless" steady 600
target=$pid
start=(causalctl experiment start --pid "$pid")
newest() { causalctl experiment list --format json | jq -er '.experiments[-1] | select(.state == "running").id'; }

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
expect_status 0 "${start[@]}" "${QUICK[@]}"
expect_match 'will be slowed' err
first=$(<out)
second=$("${start[@]}" "${QUICK[@]}" --until-sure)
third=$("${start[@]}" "${QUICK[@]}")
causalctl experiment list --format json |
    expect_json "[.experiments[] | .id, .state] == [\"$first\", \"running\", \"$second\", \"queued\", \"$third\", \"queued\"]"
expect_error 1 'still running' causalctl experiment remove "$first"
causalctl experiment stop "$third" --format json | expect_json '.state == "stopped" and (.reason | test("queue"))'

step "it can be read while it runs, and keeps its trials when stopped"
wait_until has_trials "$first"
expect_report '.results[0].location == "candidate"' "$first"
expect_status 0 causalctl experiment stop "$first"
expect_match '^state +stopped' out
expect_report '.results[0].points[0].speedup == 50' "$first"
wait_until has_state "$second" finished
tail -n 1 "state/$second.jsonl" | expect_json '.reason == "the leader was sure"'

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
wait_until grep -Eq 's/60s +[1-9][0-9]* trials' screen
wait_until has_trials "$(newest)"
printf '\003' >&"$keys"
wait "$pid"
expect_report '.results[0].location == "candidate"' profile
tail -n 1 profile | expect_json '.state == "stopped"'

step "with no progress event, the report says why it is empty"
STATUS=1 profile_for 1 'grep "never reached .never_called" err' \
    "${start[@]}" --progress never_called --only candidate --duration LENGTHs --wait -o profile
expect_report '(.results | length) == 0 and any(.warnings[]; .message | test("progress"))' profile

step "a command outlives an experiment that is stopped from elsewhere"
# shellcheck disable=SC2016
background causalctl run "${QUICK[@]}" --duration 2m -o saved -- \
    sh -c '"$0" steady 120 & read -r _; kill $!; echo complete; exit 4' "$WORKLOADS/restless" <keys >said 2>err
wait_until newest
wait_until has_trials "$(newest)"
causalctl experiment stop "$(newest)" >out
wait_until test -s saved
echo >&"$keys"
status=0
wait "$pid" || status=$?
[[ $status:$(<said) == 4:complete ]] || fail "the command was cut short, with status $status"

step "another daemon's experiment waits for its turn"
id=$("${start[@]}" "${QUICK[@]}" 2>err)
CAUSAL_SOCKET=none background "${start[@]}" "${QUICK[@]}" --wait >out 2>waiter
wait_until grep -q "another causald's experiment" waiter
causalctl experiment stop "$id" >out
wait_until grep -q "will be slowed" waiter
kill "$pid"
wait "$pid"

step "the host's ceiling holds across experiments"
kill "$daemon"
wait "$daemon"
start_daemon --max-slowdown 90% --group no-such-group
expect_match "no group no-such-group" daemon.log
expect_status 0 "${start[@]}" "${QUICK[@]}" --max-slowdown 95
expect_match 'will be slowed, by at most 90%' err
first=$(<out)
second=$("${start[@]}" "${QUICK[@]}")
causalctl experiment stop "$first" >out
causalctl experiment stop "$second" --format json | expect_json '.state == "stopped" and (.reason | test("its turn"))'
background "${start[@]}" "${QUICK[@]}" --wait >out 2>waiter
wait_until grep -q "ten seconds past" waiter
! is_gone "$target" || fail "the target died"
