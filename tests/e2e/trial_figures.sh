#!/usr/bin/env bash
# Stored trials of the scenarios in tests/truth give the gains that their sources imply. It needs no root.
source "$(dirname "$0")/harness.bash"

# gains SCENARIO GAIN: with `candidate` halved. The interval holds that gain, and is narrow enough to mean something.
gains() {
    step "$1"
    expect_report ".results[0] | .location == \"candidate\" and (.points[0] |
        .low <= $2 and $2 <= .high and .high - .low < 10 and (.gain - $2 | fabs) < 4)" "$SOURCE_DIR/tests/fixtures/trials/$1.jsonl.gz"
}

gains critical 25       # 8 beside 6, which then sets the pace
gains bystanders 25     # the same, among threads that only nap
gains off-path 0        # 6 beside 8
gains lock 50           # all of a lock that is never free
gains spinlock 50       # likewise
gains omp-critical 50   # likewise
gains two-processes 30  # 3 of each 5
gains crowded 10        # a fifth of the work
gains memset 33.3       # two thirds, all in the C library
gains across-threads 30 # 12 of a request's 20
