#!/usr/bin/env bash
# What the recorder must see for the graph to be right, and what it must not.
source "$(dirname "$0")/harness.bash"
need_bpf
need_command zstd
CAUSAL_METHOD=forecast # not beside other tests, since it counts events

record() { expect_status 0 causalctl experiment start --pid "$pid" --duration 1s --wait -o profile; }
expect_events() { python3 "$SOURCE_DIR/tests/e2e/events.py" profile | expect_json "$1"; }

step "each connection is a socket of its own, and what is spliced from it counts as read"
background "$WORKLOADS/company" spliced run 100
record
expect_events 'map(select(.type == "receive" and .detail == 1).object) | length > 20 and length == (unique | length)'
finish "$pid"

step "a stopped thread is told from one that sleeps, and a timer tells when it was due"
background "$WORKLOADS/company" missed-tick run 100
(while kill -STOP "$pid" && sleep 0.02 && kill -CONT "$pid"; do sleep 0.1; done) 2>/dev/null &
record
finish "$pid"
wait $!
expect_events 'any(.type == "stop" and .detail == 4) and any(.type == "alarm" and .detail == 0 and .object > 0)'

step "another user's service is like another host: only its messages to the target are seen"
cp "$WORKLOADS/asker" asker
ringer=$WORKLOADS/ringer
share_programs
start_daemon --group 61001
background ./asker 100 61001 >port
wait_until test -s port
chmod a+w .
rm profile
expect_status 0 setpriv --reuid 61001 --regid 61001 --clear-groups \
    causalctl experiment start --pid "$pid" --duration 1s --wait -o profile
expect_events 'all(.thread == 1) and any(.type == "arrival") and any(.type == "alarm" and .detail == 3)'
# shellcheck disable=SC2016
jq -s . profile | expect_json '[.[] | select(.type == "frame" and .function == "ask_service").id] as $frames |
    any(.[]; .type == "path" and .call == 7 and (.frames - $frames) != .frames)'
expect_figure 'any(.results[]; .location == "wait:ask_service" and .ranked_by.gain > 0)' profile
finish "$pid"

step "a wait for the disk through io_uring is a finding"
block=$BUILD_DIR/tests/ringer.block
"$ringer" "$block" 0 || skip "io_uring or direct I/O is not available"
background "$ringer" "$block" 100
record
expect_report 'any(.results[]; .location == "wait:save_block" and .ranked_by.gain > 0)' profile
finish "$pid"
