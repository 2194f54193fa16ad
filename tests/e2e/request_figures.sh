#!/usr/bin/env bash
# Answers about requests from stored recordings, against what the client measured when the change was really made.
# tests/fixtures/README.md says what the services are.
source "$(dirname "$0")/harness.bash"
cp "$SOURCE_DIR"/tests/fixtures/requests/* .

# gains ENDPOINT MEAN P99 ARGUMENT...: whatif is within 5 points of the first, and 10 of the second.
gains() {
    expect_status 0 causalctl whatif "${@:4}" --format json
    expect_json ".results[] | select(.progress == \"$1\") | (.gain - $2 | fabs) < 5 and (.p99.gain - $3 | fabs) < 10" out
}

# saturates PER_SECOND LIMIT FILE...
saturates() { expect_report ".capacity | (.per_second / $1 - 1 | fabs) < 0.08 and (.limit | test(\"$2\"))" "${@:3}"; }

# first ENDPOINT: a filter for its best row.
first() { echo "first(.results[] | select(.progress == \"$1\"))"; }

step "an event loop, where one endpoint queues behind another"
saturates 1160 'one thread of shop' loop.jsonl.gz
expect_json '[.progress[].name][:3] == ["requests", "GET /items/*", "POST /checkout"]' report.json
gains 'POST /checkout' 43.0 36.4 loop.jsonl.gz --faster candidate=50
gains 'GET /items/*' 32.5 33.0 loop.jsonl.gz --faster candidate=50

step "a lock around code and a wait"
saturates 1175 'lock stock_lock' locked.jsonl.gz
gains 'POST /checkout' 28.0 32.4 locked.jsonl.gz --faster candidate=50
gains 'POST /checkout' 31.6 35.7 locked.jsonl.gz --faster wait:charge_card=50
gains 'GET /items/*' 1.4 1.4 locked.jsonl.gz --faster candidate=50

step "two tiers, each recorded by itself, in either order"
saturates 1837 CPUs back.jsonl.gz front.jsonl.gz
saturates 1837 CPUs front.jsonl.gz back.jsonl.gz
expect_json "(.endpoints | length == 3) and ($(first 'POST /checkout').location == \"candidate\")" report.json

step "tiers may be different programs, and what exchanged nothing may not"
zcat back.jsonl.gz | jq -c 'if .type == "module" and .in_scope then .path = "/srv/ledger" | .build_id = "ab" else . end' >ledger
expect_report '.endpoints | length == 3' front.jsonl.gz ledger
expect_error 1 'different programs' causalctl report loop.jsonl.gz ledger

step "four programs, where each page has a fault of its own"
expect_report '[.endpoints[].name] == ["GET /items/*", "POST /checkout", "GET /report"]' store.jsonl.gz
expect_json "$(first 'GET /items/*').location == \"makers_of\" and $(first 'GET /report').location == \"distinct_buyers\"" report.json
expect_json "$(first 'POST /checkout') | .location == \"wait:past_orders\" and .line == 61" report.json
expect_json "$(first 'GET /items/*').call | .repeated and (.per_request | round) == 10" report.json
expect_json 'all(.endpoints[]; ([.time[] | select(.depth == 0).ns] | add) / .mean_ns | . > 0.9 and . < 1.01)' report.json

step "Python's threads under TLS"
expect_report '.capacity.limit | test("GIL")' tls.jsonl.gz
expect_json '.endpoints[0] | .name == "port 23003 (checkout)" and (.per_second / 65 - 1 | fabs) < 0.1' report.json

step "a call that another goroutine sends"
expect_report 'any(.results[]; .progress == "POST /checkout" and .location == "wait:main.chargeCard" and .ranked_by.low > 0)' go.jsonl.gz
