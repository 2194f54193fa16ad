#!/usr/bin/env bash
# Ordinary programs with an uncommon habit get an answer, or else the true reason for none.
source "$(dirname "$0")/harness.bash"
source "$SOURCE_DIR/tests/e2e/profiles.bash"
need_bpf # but no quiet host
cp "$WORKLOADS/oddity" .
share_programs
start_daemon --group 61000
alice=(setpriv --reuid 61001 --regid 61001 --groups 61000)

is_orphan() { grep -q '^State:.Z' "/proc/$1/status"; }
trials() { jq -s 'map(select(.type == "trial" and .points[0].count > 0)) | length' "state/$1.jsonl"; }
has_more_trials() { (($(trials "$1") >= $2)); }

step "the main thread has exited: top and points, as the process's owner"
background "${alice[@]}" ./oddity 120 orphan
wait_until is_orphan "$pid"
"${alice[@]}" causalctl top --pid "$pid" --duration 300ms --format json |
    expect_json '.functions[0].module | endswith("libc.so.6")'
"${alice[@]}" causalctl points --pid "$pid" --duration 300ms --format json |
    expect_json 'any(.points[]; .point == "clear" and .rate_per_s > 0)'
expect_error 1 'another user' setpriv --reuid 61002 --regid 61002 --groups 61000 causalctl points --pid "$pid"
finish "$pid"

# The end of another process's probes makes the kernel look again at who wants each breakpoint.
outlive_threads() {
    local id
    # shellcheck disable=SC2016
    background sh -c './oddity 120 plain & echo $! >sibling; exec ./oddity 120 plain'
    wait_until grep -q oddity "/proc/$pid/maps"
    id=$(causalctl experiment start --pid "$pid" --progress work_done --only clear --speedups 50 2>/dev/null)
    wait_until has_more_trials "$id" 1
    kill -USR1 "$pid"
    wait_until is_orphan "$pid"
    kill "$(<sibling)"
    wait_until has_more_trials "$id" $(($(trials "$id") + 3))
    kill -USR1 "$pid"
    wait_until has_more_trials "$id" $(($(trials "$id") + 3))
    causalctl experiment stop "$id" >/dev/null
    finish "$pid"
}
step "the main thread exits during the experiment, and then its heir"
outlive_threads
step "the same without multi links"
finish "$daemon"
CAUSALD_NO_MULTI_LINK=1 start_daemon
outlive_threads
finish "$daemon"
start_daemon

step "moved code, and any byte in a path: names and stacks"
names=($'new\nline' 'octal\012' 'kept (deleted)' $'latin\xe9' $'red\e[31m' '  blanks ' 'semi;colon' 'gone')
for name in "${names[@]}"; do cp oddity "$name"; done
for habit in anonymous part memfd whole library; do cp oddity $habit; done
# shellcheck disable=SC2016
background bash -c 'for habit in anonymous part memfd whole library; do ./$habit 120 $habit & done
    for name; do "./$name" 120 plain & done; wait' bash "${names[@]}"
all_at_work() { (($(pgrep -c -P "$pid" -f '^\./') == 13)); }
wait_until all_at_work
rm gone
all_seen() { shares profile | jq -e 'length >= 13'; }
profile_for 2 all_seen causalctl experiment start --pid "$pid" --progress syscall:getppid --duration LENGTHs \
    --method forecast "${BRISK[@]}" --wait -o profile
shares profile >out
expect_json 'keys == (["new\nline", "octal\\012", "kept (deleted)", "latin\ufffd", "red\u001b[31m", "  blanks ",
    "semi;colon", "gone", "anonymous", "part", "memfd", "whole", "library"] | sort) and all(.clear > 60)' out
finish "$pid"

step "a stripped program's name, which names its functions, stays text in every report"
name=$' a\nb\e[31m\xff;\\ (deleted)'
strip oddity -o "$name"
profile_until 'has_trials profile' causalctl run --progress syscall:getppid -o profile -- "./$name" 120 plain
expect_report '.results[0].location | startswith(" a\nb\u001b[31m\ufffd;\\ (deleted)+0x")' profile
for format in text coz folded; do causalctl report profile --format $format &>>err; done
expect_no_match $'\e|^b' err
iconv -f utf-8 err >/dev/null

step "only an idle target is said to need load"
expect_reason() {
    expect_status 1 causalctl experiment start --pid "$pid" --duration 700ms --wait "${@:2}"
    expect_match "$1" err
    [[ $1 == *idle* ]] || ! grep -Eiq 'idle|\bload\b' err || fail "it is not idle"
}
background ./oddity 120 plain
wait_until grep -q oddity "/proc/$pid/maps"
expect_reason 'choose a point that it passes' --progress syscall:sync
expect_reason 'widen --scope' --progress work_done --scope nothing
kill -STOP "$pid"
expect_reason 'is stopped' --progress work_done
finish "$pid"
background sleep 120
expect_reason 'is idle; put it under load' --progress syscall:sync
causalctl points --pid "$pid" --duration 100ms --format json | expect_json '.why_none | test("is idle")'
