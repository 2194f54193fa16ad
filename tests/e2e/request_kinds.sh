#!/usr/bin/env bash
# Services that are not one pool answering one request after another, from stored recordings. The figures are the
# client's own. tests/fixtures/README.md says what the services are.
source "$(dirname "$0")/harness.bash"
cp "$SOURCE_DIR"/tests/fixtures/requests/* .

# changed FILE FILTER: the profile, with each record put through that.
changed() { zcat "$1" | jq -c "$2"; }

step "long polls and streams are left out, and requests that wait for a lock or a timer are not"
for chat in chat-loop chat-proxied; do
    expect_report '[.endpoints[].name] | sort == ["GET /cart", "GET /items/*", "GET /orders", "POST /messages"]' $chat.jsonl.gz
    expect_json 'any(.held[]; .name == "GET /messages" and .kind == "long-poll" and .woken_by == "POST /messages")
        and any(.held[]; .name == "GET /events" and .kind == "stream")' report.json
done
expect_status 0 causalctl report chat-loop.jsonl.gz
expect_match 'Left out: 11 requests for WebSocket message, a stream' out
expect_match '^GET /orders costs users the most time' out

step "a blocking command that finds work at once is a request"
expect_report '.held[0] | .name == "BLPOP" and .woken_by == "LPUSH"' queue.jsonl.gz
expect_json '.endpoints[] | select(.name == "BLPOP") | .mean_ns < 1e6' report.json
changed queue.jsonl.gz 'if .name == "LPUSH" then .name = "BLPOP" else . end' >unwoken
expect_report '.held[0] | .name == "BLPOP" and .woken_by == null' unwoken

step "a reply in parts that ends is timed to its last byte"
expect_report '.held == [] and (.endpoints[0] | .name == "GET /stream" and (.p50_ns / 52.5e6 - 1 | fabs) < 0.05)' fanout.jsonl.gz

step "calls side by side are counted each, and their time once"
expect_json 'first(.results[] | select(.progress == "GET /search")) | .location == "wait:fanout" and .own_share < 100 and
    (.call | .label == "GET /sleep" and .per_request == 3 and .ns > 10e6 and .ns < 11.9e6 and (.repeated | not) and
        (.remark | test("3 times a request, side by side")))' report.json
expect_json 'all(.endpoints[].tail; ([.causes[].extra_ns] | add) < 1.2 * (.mean_ns - .others_mean_ns))' report.json

step "two tiers with the same threads and the same function have a pool and a row each"
expect_json '[.capacity.pools[] | [.name, .threads]] | sort == [["python3:port 28404", 4], ["python3:port 28405", 3]]' report.json
# gains LOCATION STREAM SEARCH
gains() {
    expect_status 0 causalctl whatif fanout.jsonl.gz --faster "$1=50" --format json
    expect_json "[.results[] | {(.progress): .gain}] | add | (.\"GET /stream\" - $2 | fabs) < 5 and (.\"GET /search\" - $3 | fabs) < 5" out
}
gains 'wait:handle (port 28404)' 47 0
gains 'wait:handle (port 28405)' 0 42
gains wait:handle 47 42

step "the GIL is no place in the code"
expect_status 0 causalctl report fanout.jsonl.gz --all
tr -s '\n ' ' ' <out >line
expect_match 'waiting for the lock GIL' line
expect_no_match '(in|by) waiting for the GIL' line

step "a proxy does not sleep during its own call"
# shellcheck disable=SC2016
expect_report '[.endpoints[].tail.example.spans | map(select(.depth == 0)) | (.[] | select(.kind == "calling")) as $call |
    .[] | select(.kind == "asleep" and .start_ns < $call.end_ns and .end_ns > $call.start_ns)] == []' chat-proxied.jsonl.gz

step "a server that forks for each of 109 connections"
expect_report '.capacity.pools | length == 1 and (.[0] | .on_demand and .threads == 3)' forking.jsonl.gz

step "a job leads with its work, and not with its health check"
expect_report '.progress[0].name == "work" and [.endpoints[].name] == ["GET /health"]' batch.jsonl.gz
expect_status 0 causalctl report batch.jsonl.gz
head -n 1 out >first
expect_match 'work.*burn' first

step "what other programs take of the CPUs that saturate"
expect_json '.capacity.remark | test("the 2 CPUs. Other programs take 0.6 CPUs there")' report.json
changed batch.jsonl.gz 'del(.others_ns)' >alone
expect_report '.capacity.remark | test("Other programs") | not' alone

step "a comparison of services that share no endpoint"
changed forking.jsonl.gz 'if .type == "label" then .name = "GET /other" else . end' >renamed
expect_error 1 'share no endpoint' causalctl diff forking.jsonl.gz renamed --fail-if-worse 5

step "a group commit whose leader also asks a replica"
expect_report '.endpoints[0].per_second / 1000 - 1 | fabs < 0.01' replica.jsonl.gz

step "a call of 1 ms to another user's service, in a round of over 4"
expect_report 'any(.results[]; .location == "wait:ask_service" and (.ranked_by.gain - 12 | fabs) < 2)' asker.jsonl.gz
