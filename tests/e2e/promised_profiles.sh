#!/usr/bin/env bash
# Profiles that earlier releases wrote open whole, and their recordings answer questions. It needs no root.
source "$(dirname "$0")/harness.bash"
fixtures=$SOURCE_DIR/tests/fixtures

step "nothing is left out, and every format can be written"
for profile in "$fixtures"/{bcab83b,7235880}/*.jsonl.gz; do
    expect_report '.results[0].verdict == "gain"' "$profile"
    expect_json 'all(.warnings[].code; test("damaged|torn|unknown|partial|unfinished") | not)' report.json
    expect_json "[.warnings[].code] | contains($(zcat "$profile" | jq -cs 'map(select(.type == "warning").code)'))" report.json
    for format in text html coz pprof otlp folded; do
        expect_status 0 causalctl report "$profile" --format $format -o "report.$format"
        [[ -s report.$format ]] || fail "the $format report of $profile is empty"
    done
done

step "what bcab83b measured is all there; the gains are for today's estimator to tell"
# Every value of the old report that the new one lacks or gives otherwise. The new one may have more.
# shellcheck disable=SC2016
differences='def by_name: .results |= INDEX("\(.location) \(.progress)");
    ($new[0] | by_name) as $new | by_name | paths(scalars) as $path | getpath($path) as $old | ($new | getpath($path)) as $now
    | select(if [$old, $now] | all(type == "number") then ($old - $now | fabs) > 0.0015 else $old != $now end)
    | "\($path | join(".")) was \($old), and is \($now)"'
for old in "$fixtures"/bcab83b/*.json; do
    causalctl report "${old}l.gz" --format json >report.json
    jq -r --slurpfile new report.json "$differences" "$old" >out
    [[ ! -s out ]] || fail "the report lacks something of $old"
done

# gains NAME LEAST MOST LOCATION...: with each of them halved.
gains() {
    local changes=("${@:4}")
    changes=("${changes[@]/#/--faster=}")
    causalctl whatif "$fixtures/7235880/$1.jsonl.gz" "${changes[@]/%/=50}" --format json |
        expect_json ".results[0].gain | . >= $2 and . <= $3"
}

step "the recordings of 7235880 give what the programs' sources lead one to expect"
gains auto 26 34 parse_markdown # 125 and 75 units of work beside 140, so 30
gains auto -3 3 compress_page
gains auto 46 54 parse_markdown render_html compress_page
gains python 14 22 wait:store # a sleep of 2 ms in each 5.7, so 18
gains whole 35 50 pigz+0x5ec0 # 87% of the samples, so 43
expect_report '.runs[0].trials > 0 and .results[0].method == "both"' "$fixtures/7235880/auto.jsonl.gz"
