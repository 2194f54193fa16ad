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
go-helper-sleep wait:main.candidate 47.6 wait:main.candidate
go-mutex-syscall wait:main.candidate 50.0 wait:main.candidate
go-mutex-sleep-100000 wait:main.candidate 46.2 wait:main.candidate
go-slots-sleep wait:main.candidate 48.9
go-worker-sleep wait:main.candidate 47.4
java-lock-sleep-read wait:Turns.askBank 50.3 wait:Turns.askBank
java-monitor-sleep-pertask wait:Turns.askBank 48.4 wait:Turns.askBank
java-slots-sleep-pertask wait:Turns.askBank 45.4 wait:Turns.askBank
java-executor-sleep-pertask wait:Turns.askBank 49.7
java-monitor-sleep wait:Turns.askBank 48.7 wait:Turns.askBank
java-lock-park wait:Turns.askBank 49.2 wait:Turns.askBank
java-lock-wait wait:Turns.askBank 49.1 wait:Turns.askBank
END

step "code outside the lock gains nothing, and hidden tasks are told of"
expect_report 'first(.results[] | select(.location == "main.prepare")).ranked_by.high < 5' "$stored/go-code.jsonl.gz"
expect_report 'any(.warnings[]; .code == "unseen-tasks") and all(.results[]; .verdict != "gain")' "$stored/java-lock-sleep-virtual.jsonl.gz"

step "a writer that keeps its own pace stalls the readers"
expect_report 'first(.results[] | select(.location == "wait:main.candidate")).ranked_by.gain - 21.7 | fabs < 5' "$stored/go-writer-sleep.jsonl.gz"

step "of two inlined copies of a function, one runs under the lock"
while read -r function real; do
    causalctl whatif "$stored/go-inlined.jsonl.gz" --faster "tree:$function=100" --format json >out
    expect_json ".results[0].gain - $real | fabs < 5" out
done <<'END'
main.again_compress 41.2
main.again_parse 1.6
END

step "a service's lock or pool sets its capacity, and its queue counts for the endpoint that waits"
expect_report '.capacity | .limit == "the lock that main.round takes" and .low < 240 and .high > 240 and .high < 300' \
    "$stored/go-mutex-call-open.jsonl.gz"
expect_json 'first(.results[] | select(.progress == "GET /checkout")) | .location == "wait:main.candidate" and
    (.ranked_by.gain - 65.5 | fabs) < 8' report.json
expect_json 'first(.results[] | select(.progress == "GET /items")).location == "main.prepare"' report.json
expect_report '.capacity.limit == "the 2 slots that main.round waits for" and .results[0].location == "wait:main.candidate"' \
    "$stored/go-sql-call-closed.jsonl.gz"

step "Tomcat's pool beside its idle threads, and Caddy's upstream, which was really made to answer twice as soon"
while read -r name leader real; do
    expect_report "[.results | group_by(.progress)[][0]] | length == 2 and
        all((.location | test(\"$leader\")) and (.ranked_by.gain - $real | fabs) < 5)" "$stored/$name.jsonl.gz"
done <<'END'
tomcat-pool ^wait:.*askBank$ 46.8
caddy ^wait:.*reverseproxy.*RoundTrip$ 47.1
END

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

# Debian 12's Java has no virtual threads.
for java in "${JAVA_HOME:-}"/bin/java /usr/lib/jvm/*-2[15]-*/bin/java; do
    [[ $(uname -m) == x86_64 && -x $java && $("$java" --version) =~ ^[a-z]+\ 2[15] ]] || continue
    step "parked virtual threads are recorded"
    background "$java" -XX:-UsePerfData "$SOURCE_DIR/tests/truth/Turns.java" state.bin lock sleep pertask
    # shellcheck disable=SC2016
    wait_until bash -c 'grep -qs ForkJoinPool /proc/$0/task/*/comm' "$pid"
    # shellcheck disable=SC2016
    profile_for 1 '(($(grep -c "\"parked\"" profile) > 3))' causalctl experiment start --pid "$pid" --duration LENGTHs --wait -o profile
    expect_report 'any(.locks[]; .label | contains("Turns.pay"))' profile
    finish "$pid"
    break
done
