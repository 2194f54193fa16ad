#!/usr/bin/env bash
# report and diff on saved files: pooling, gzip, limits, terminals and exit statuses. Needs no root.
# shellcheck source=harness.bash
source "$(dirname "$0")/harness.bash"
need_command script
FIXTURES=$SOURCE_DIR/tests/fixtures
cp "$FIXTURES/every-record.jsonl" a
parse='.results[] | select(.location == "parse" and .kind == "throughput") | .points[1]'

step "the profile of each format version opens"
expect_report '(.results[0] | .location == "parse_markdown" and (.points[3].gain * 10 | round) == 257)
    and .results[2].hot_without_gain and .waits[0].object == "page_done"
    and all(.warnings[]; .code != "damaged-lines")' "$FIXTURES/profile-v1.jsonl.gz"

step "gzip, pipes and pooling"
gzip <a >a.gz
expect_report "$parse | .gain == 25 and .trials == 3" a.gz
gzip <a | expect_report "$parse | .trials == 3" -
head -c -20 a.gz >cut.gz
expect_report "($parse | .trials == 3) and any(.warnings[]; .code == \"truncated\")" cut.gz
sed 's/"e1"/"e2"/' a >b
expect_report "$parse | .gain == 25 and .trials == 6" b a.gz
expect_error 1 'a and a.gz hold the same run' causalctl report a a.gz
head -c -9 a | cat - b >joined
expect_report "($parse | .trials == 6) and (.runs | length == 2)" joined
sed 's/"aa11"/"bb22"/' b >rebuilt
expect_error 1 'a and rebuilt are of different builds .*--mix-builds' causalctl report a rebuilt
expect_report "($parse | .trials == 6) and any(.warnings[]; .code == \"mixed-builds\")" --mix-builds a rebuilt
sed 's/","build_id/-2&/' rebuilt >other
expect_error 1 'different programs' causalctl report a other

step "limits"
truncate --size 1025M huge
expect_error 1 'huge holds more than 1024 MiB' causalctl report huge
head -c 16M /dev/zero | gzip >zeros.gz
for _ in {1..65}; do cat zeros.gz; done | cat a.gz - >bomb.gz
expect_error 1 'bomb.gz holds more than 1024 MiB' causalctl report bomb.gz
expect_error 1 'line 1 is over the limit' causalctl report /dev/zero

step "wrong usage loses nothing"
expect_error 2 'needs ID' causalctl report
expect_error 2 'no format pdf' causalctl report a --format pdf
expect_error 2 'would overwrite' causalctl report a -o ./a
expect_error 2 'two profiles' causalctl diff a
expect_error 1 'cannot open missing.jsonl' causalctl report missing.jsonl
expect_error 1 'cannot read .*directory' causalctl report "$SCRATCH"
expect_error 1 'is not a profile' causalctl report "$SOURCE_DIR/LICENSE" -o rebuilt
expect_error 1 'cannot write /dev/full' causalctl report a -o /dev/full
cmp a "$FIXTURES/every-record.jsonl"
expect_match bb22 rebuilt

step "colour is for terminals that want it"
on_terminal() { TERM=xterm script --quiet --return --command "$1" /dev/null </dev/null; }
NO_COLOR='' on_terminal 'causalctl report a' >coloured
NO_COLOR=1 on_terminal 'causalctl report a' >plain
causalctl report a >piped
expect_match $'\e\\[32m\\+25.0%' coloured
expect_no_match $'\e' plain
expect_no_match $'\e' piped
expect_status 2 on_terminal 'causalctl report a --format pprof'
expect_match binary out

step "an export warns on standard error"
expect_status 0 causalctl report "$FIXTURES/coz-old.coz" -o again.coz
expect_match wrapped-duration err
expect_report '.results[0].points[0].gain == 25' again.coz

step "pprof"
causalctl report a -o a.pb.gz 2>/dev/null
python3 -B "$SOURCE_DIR/tests/report/read_pprof.py" a.pb.gz >samples.json
expect_json '.types == [["samples", "count"], ["cpu", "nanoseconds"], ["gain", "nanoseconds"], ["gain_2", "nanoseconds"]]
    and ([.samples[] | select(.values[0] > 0)] | length == 3) and .samples[0] == {
    values: [120, 120000000, 0, 0], labels: {thread: "worker"},
    stack: [["parse", "src/server.c", 4], ["main", "src/server.c", 20]]}' samples.json
# Trials found 25% for parse, of the 3.3 s that the profile lasts.
expect_json '[.samples[] | select(.labels.location == "parse").values[2]] | add == 825000000' samples.json
causalctl report "$FIXTURES/server.jsonl.gz" -o waits.pb.gz 2>/dev/null
python3 -B "$SOURCE_DIR/tests/report/read_pprof.py" waits.pb.gz | expect_json 'any(.samples[]; .stack[0][0] == "wait:flushAppendOnlyFile")'

step "OpenTelemetry"
causalctl report a -o a.otlp 2>/dev/null
python3 -B "$SOURCE_DIR/tests/report/read_otlp.py" a.otlp >profiles.json
expect_json '.["samples/count"] | length == 3 and any(.[]; .value == 120 and .labels == {"thread.name": "worker"}
    and (.stack | map(.[:3])) == [["parse", "src/server.c", 4], ["main", "src/server.c", 20]])' profiles.json
expect_json '[.["gain/nanoseconds"][] | select(.labels == {"causal.progress": "reply", "causal.location": "parse", "causal.speedup": 50}).value]
    | add == 825000000' profiles.json

step "there, an endpoint labels the time that its requests would be spared"
causalctl report "$FIXTURES/requests/locked.jsonl.gz" -o shop.otlp 2>/dev/null
python3 -B "$SOURCE_DIR/tests/report/read_otlp.py" shop.otlp >profiles.json
expect_json '[.["gain/nanoseconds"][].labels | keys] | unique == [["causal.location", "causal.progress", "causal.speedup"]]' profiles.json
jq '.["latency_gain/nanoseconds"]' profiles.json >spared.json
expect_json 'map(.labels["causal.endpoint"]) | unique == ["GET /items/*", "GET /report", "POST /checkout"]' spared.json
# spares ENDPOINT LOCATION LOW_S HIGH_S
spares() {
    expect_json "map(select(.labels == {\"causal.endpoint\": \"$1\", \"causal.location\": \"$2\", \"causal.speedup\": 50}
        and .stack[0][0] == \"$2\").value / 1e9) | add | . > $3 and . < $4" spared.json
}
# The checkouts took 7.6 s in all, and the items 1.8 s. These are the real gains of request_figures.sh, within 5 points.
spares 'POST /checkout' candidate 1.75 2.5
spares 'POST /checkout' wait:charge_card 2 2.8
spares 'GET /items/*' candidate 0 0.12

step "in flame graphs, inlined code stands on the function that holds it"
jq -c 'select(.type == "frame" and .function == "parse").outer = "serve"' a >inlined
causalctl report inlined -o inlined.pb.gz 2>/dev/null
python3 -B "$SOURCE_DIR/tests/report/read_pprof.py" inlined.pb.gz | expect_json '.samples[0].stack | map(.[0]) == ["parse", "serve", "main"]'
expect_status 0 causalctl report inlined --format folded
expect_match '^worker;main;serve;parse 150$' out

step "diff"
expect_status 0 causalctl diff a rebuilt
expect_match 'bottleneck is still parse' out
causalctl diff a rebuilt --format json | expect_json '.comparisons | length == 2 and all(.measured.gain == 0)'
expect_error 1 'share no progress point' causalctl diff a again.coz
expect_error 1 'no result for nothing' causalctl diff a rebuilt --changed nothing
jq -c 'select(.kind != "latency") | del(.points[1]?) | if .type == "point" then .name = "syscall:write" else . end' a >one
for point in usdt:db:commit server.c:7 server.c:9 other.c:9; do sed "s/syscall:write/$point/" one >"$point"; done
expect_error 1 'share no progress point' causalctl diff one usdt:db:commit
expect_error 1 'share no progress point' causalctl diff server.c:7 other.c:9
expect_status 0 causalctl diff server.c:7 server.c:9

step "diff as a gate"
coz() { for _ in 1 2 3 4; do printf 'experiment\tselected=a.c:1\tspeedup=0.00\tduration=%d\nthroughput-point\tname=p\tdelta=50\n' $(($1 * 1000000 + RANDOM)); done; }
coz 500 >fast.coz
coz 600 >slow.coz
expect_error 3 'worse by at least (19|20)' causalctl diff fast.coz slow.coz --fail-if-worse 15
expect_match 'went from' out
coz 600 >slow2.coz
expect_status 3 causalctl diff fast.coz vs slow.coz slow2.coz --fail-if-worse 15
expect_error 2 "'vs' between the sides" causalctl diff fast.coz slow.coz slow2.coz
expect_error 2 "'vs' between the sides" causalctl diff fast.coz vs
expect_status 0 causalctl diff fast.coz slow.coz --fail-if-worse 25%
expect_status 0 causalctl diff slow.coz fast.coz --fail-if-worse 0
expect_status 0 causalctl diff fast.coz slow.coz
expect_error 2 'takes a percentage' causalctl diff fast.coz slow.coz --fail-if-worse much

step "every verb gives the report's warnings"
zcat "$FIXTURES/server.jsonl.gz" | grep -v '"type":"end"' >endless
causalctl report endless --format json | jq .warnings >warnings
expect_json 'any(.[]; .code == "unfinished")' warnings
causalctl whatif endless --faster flushAppendOnlyFile=50 --format json | jq .warnings | cmp - warnings
causalctl plan endless --format json | jq .warnings | cmp - warnings
causalctl why endless flushAppendOnlyFile --format json 2>/dev/null | jq .otherData.warnings | cmp - warnings
causalctl diff endless endless --format json | jq .warnings.after | cmp - warnings
