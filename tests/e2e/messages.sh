#!/usr/bin/env bash
# A real server's requests and calls get their labels, and nothing else of their bytes gets out.
source "$(dirname "$0")/harness.bash"
need_bpf
export CAUSAL_METHOD=forecast
grep -qa btf_trace_sock_recv_length /sys/kernel/btf/vmlinux || skip "this kernel has no tracepoints on sockets"

talker() { background /usr/bin/python3 "$SOURCE_DIR/tests/workloads/talkers.py" "$@"; }
talker back back-port
wait_until test -s back-port
talker front front-port "$(cat back-port)"
front=$pid
wait_until test -s front-port
talker client "$(cat front-port)"

holds() { jq -es "$1" profile; }
labels='[.[] | select(.type == "label").name]'
# shellcheck disable=SC2016
calls='[.[] | select(.type == "frame" and .function == "find_orders").id] as $frames |
    any(.[]; .type == "path" and .call == 7 and (.frames - $frames) != .frames)'

step "labels, and the stack of a call from an event loop"
profile_until "holds '($labels | length >= 5) and ($calls)'" \
    causalctl experiment start --pid "$front" --duration 1m --wait -o profile
jq -s "$labels" profile | expect_json '["GET /items/*", "GET /reset/*", "POST /checkout", "GET",
    "SELECT total FROM orders WHERE customer = ?"] - . == []'
jq -s . profile | expect_json "any(.[]; .type == \"address\" and .name == \"127.0.0.1:$(cat back-port)\")"
causalctl report profile --format json >answer
for file in profile answer out err; do
    expect_no_match 's3cr3t|7f9a41|48151623' $file
done

step "plain endpoints"
profile_until "holds '$calls'" causalctl experiment start --pid "$front" --endpoints plain --duration 1m --wait -o profile
jq -s "$labels" profile | expect_json '. == []'
expect_error 2 "named or plain" causalctl experiment start --pid "$front" --endpoints none

step "a reply that comes after its slice"
background /usr/bin/python3 "$SOURCE_DIR/tests/workloads/late.py" >late-pid
wait_until test -s late-pid
profile_until "holds '[.[].replies[]? | select(.[2] - .[1] >= 4e8)] | length >= 5'" \
    causalctl experiment start --pid "$(cat late-pid)" --duration 1m --wait -o profile
expect_report 'any(.endpoints[]; .name == "GET /slow" and .p50_ns >= 4e8)' profile
