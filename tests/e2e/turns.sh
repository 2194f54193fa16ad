#!/usr/bin/env bash
# Waits and locks of goroutines and of Java's threads. The stored profiles are of tests/bench/turns, which measured the gains.
source "$(dirname "$0")/harness.bash"
export CAUSAL_METHOD=forecast
stored=$SOURCE_DIR/tests/fixtures/turns

while read -r name leader real holder; do
    step "$name"
    expect_report ".results[0] | .location == \"$leader\" and (.ranked_by | (.gain - $real | fabs) < 5 and .low > 20)" "$stored/$name.jsonl.gz"
    expect_json "[.locks[].holders[0].location] == [${holder:+\"$holder\"}]" report.json
done <<'END'
go-sleep wait:main.candidate 48.8 wait:main.candidate
go-call wait:main.candidate 47.8 wait:main.candidate
go-code main.candidate 47.1 main.candidate
go-unlocked wait:main.candidate 45.2
java-monitor-sleep wait:Turns.askBank 48.7 wait:Turns.askBank
java-lock-park wait:Turns.askBank 49.2 wait:Turns.askBank
java-lock-wait wait:Turns.askBank 49.1 wait:Turns.askBank
END

step "code outside the lock gains nothing, and hidden tasks are told of"
expect_report 'first(.results[] | select(.location == "main.prepare")).ranked_by.high < 5' "$stored/go-code.jsonl.gz"
expect_report 'any(.warnings[]; .code == "unseen-tasks") and all(.results[]; .verdict != "gain")' "$stored/java-lock-sleep-virtual.jsonl.gz"

step "a stripped program's parked goroutines are recorded"
need_bpf
need_command go
GOCACHE=$BUILD_DIR/go-cache go build -ldflags='-s -w' -o turns "$SOURCE_DIR/tests/truth/turns.go"
head -c 16 /dev/zero >state.bin
background ./turns state.bin mutex sleep
# shellcheck disable=SC2016
profile_for 1 '(($(grep -c "\"parked\"" profile) > 5))' causalctl experiment start --pid "$pid" --duration LENGTHs --wait -o profile
expect_report 'any(.results[]; .location == "wait:main.candidate" and .wait.for == "a timer")' profile
finish "$pid"
