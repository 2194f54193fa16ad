#!/usr/bin/env bash
# Forecasts from stored recordings of real programs, against what the change really gained. Nothing runs live,
# so each figure is exact. tests/fixtures/README.md says what the programs are.
source "$(dirname "$0")/harness.bash"
stored=$SOURCE_DIR/tests/fixtures/truths

# ask NAME LOCATION FILTER: the filter is true of the answer for halving that location.
ask() {
    expect_status 0 causalctl whatif "$stored/$1.jsonl.gz" --faster "$2=50" --format json
    jq -e "(.warnings | map(.code)) as \$warned | .results[0] | $3" out >/dev/null ||
        fail "$1, $2: not $3: $(jq -c '.results[0], .warnings' out)"
}
# Within three points, and the interval is no excuse for that.
gains() { ask "$1" "$2" "(.gain - $3 | fabs) < 3 and .high - .low < 12 and (.open_load | not)"; }
gains_nothing() { ask "$1" "$2" '.gain < 1 and .high < 3'; }
# The recording cannot tell, and the interval covers both readings.
covers() { ask "$1" "$2" ".low < $3 and .high > $4"; }

step "threads that hand work over"
gains critical candidate 26.3
gains_nothing critical other_work
gains_nothing off-path candidate
gains pipeline candidate 35.7
gains lock candidate 50.1
gains sleeper candidate 31.7
gains signals candidate 29.7
gains raw-futex candidate 28.6
gains two-processes candidate 29.1
gains crowded candidate 9.6
gains bystanders candidate 25.5
gains fine candidate 24.1
gains shared-queue candidate 10.0

step "waits"
gains timer wait:the_wait 28.7
gains reply wait:the_wait 28.9
gains_nothing hidden wait:the_wait

step "threads beside the work"
gains unawaited candidate 50.0
gains_nothing unawaited other_work
covers unawaited-no-point candidate 0 50
gains stop-the-world candidate 51.1
gains stop-the-world other_work 10
ask stop-the-world-no-point candidate '.low < 50 and .high > 50 and .low > 40'
gains collected main.candidate 47.1

step "sources"
ask shop-loop-open candidate '.open_load and .gain == 0'
ask shop-threads-open candidate '.open_load and .gain == 0'
gains shop-loop-closed candidate 24.9
# One thread of pgbench serves four connections, so a late reply is passed on sooner.
ask pgbench-closed tree:PostgresMain '.low > 10 and (.open_load | not)'
ask think handle '(.gain - 20 | fabs) < 3 and .high > 20 and (.open_load | not)'
gains pause handle 18
gains_nothing pause call
gains_nothing limiter handle
covers missed-tick candidate 0 50
# shellcheck disable=SC2016
ask missed-tick candidate '$warned | index("unclear-load")'

step "sixteen requests that are always in flight"
expect_report '.progress[0].baseline_ns | . > 32e6 and . < 36e6' "$stored/queue.jsonl.gz"
