#!/usr/bin/env bash
# What limits an answer is said, and what does not is survived.
source "$(dirname "$0")/harness.bash"
need_bpf

# profile PID OPTION...
profile() {
    profile_until "has_trials profile ${TRIALS:-3}" \
        causalctl experiment start --pid "$1" --speedups 50 --wait -o profile "${@:2}"
}
expect_warning() { expect_report "any(.warnings[]; .code == \"$1\")" profile; }
expect_no_warning() { expect_report "all(.warnings[]; .code | test(\"$1\") | not)" profile; }

step "a server that waits for a client outside, and the same with the client held"
background "$WORKLOADS/rounds" reply-1000 run 200
wait_until pgrep -P "$pid"
client=$(pgrep -P "$pid")
profile "$client" --progress work_done --only other_work
# Which of the two it is depends on how much of a CPU the server gets to use.
expect_report 'any(.warnings[]; .code | test("idle-target|outside-bottleneck"))' profile
profile "$client" --with "$pid" --progress work_done
expect_no_warning 'idle-target|outside-bottleneck|short-rounds|hot-hooks|threads-misplaced'
expect_json 'any(.results[]; .location == "other_work") and all(.results[]; .location != "candidate")' report.json
finish "$pid"

step "short rounds, and calls too hot to probe"
background_on_one_cpu "$WORKLOADS/rounds" reply-50 run 200
profile "$pid" --progress work_done --only candidate
expect_warning short-rounds
finish "$pid"
background "$WORKLOADS/overhead" locks run 200
profile "$pid" --progress work_done --only lock_often
expect_warning calls-too-hot

step "a point that is too hot"
profile "$pid" --progress pthread_mutex_unlock --only lock_often
expect_warning hot-progress-point
finish "$pid"

step "a new thread for each unit of work, wherever the scheduler puts it"
background "$WORKLOADS/truth" churn run 200
TRIALS=8 profile "$pid" --progress work_done --only candidate
expect_warning threads-misplaced
finish "$pid"

step "hooks that are too hot"
background "$WORKLOADS/overhead" switches run 200
profile "$pid" --progress syscall:write
expect_warning hot-hooks
finish "$pid"

step "threads that were inside a call when its probes went still earn"
background "$WORKLOADS/scale" threads-2000 run 200
TRIALS=8 profile "$pid" --progress work_done --only candidate
jq -s '[.[] | select(.type == "trial" and .speedup == 50) | .delay_ns / .real_ns] | sort | .[length / 4 | floor]' profile | expect_json '. > 0.17'
finish "$pid"

step "a first point that never comes again holds up no trial"
# A trial that did wait for it would take ten seconds.
profile_until 'has_trials profile 4' causalctl run --progress pthread_create "${QUICK[@]}" -o profile -- \
    sh -c "sleep 0.5; $WORKLOADS/restless steady 0.5; exec $WORKLOADS/restless steady 120"
jq -s '[0, (.[] | select(.type == "trial").start_ns)] | [.[1:], .[:-1]] | transpose | map(.[0] - .[1])' profile |
    expect_json 'length >= 4 and max < 8e9'

step "a sure answer ends the experiment"
background "$WORKLOADS/restless" steady 120
expect_status 0 causalctl experiment start --pid "$pid" --progress work_done --speedups 50 --until-sure --duration 100s --wait -o profile
tail -n 1 profile | expect_json '.reason | test("sure")'

step "a reader of symbols that is missing is named"
cp -r "$BUILD_DIR"/{bin,libexec} .
rm libexec/causald/causald-symbols
expect_error 1 'causald-symbols' bin/causalctl experiment start --pid "$pid" --progress work_done --wait
