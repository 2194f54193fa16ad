#!/usr/bin/env bash
# Which threads and functions are sampled, and credit along every way of waiting.
source "$(dirname "$0")/harness.bash"
source "$SOURCE_DIR/tests/e2e/profiles.bash"
need_bpf
choices=(--exclude-thread 'log*' --exclude-function 'filt*' --include-source workloads/crew.c)
only_the_seen='.crew | del(.main) | keys == ["seen_despite", "seen_later", "seen_nested", "seen_plain", "seen_popped"]'

step "threads born before the experiment"
background "$WORKLOADS/crew" 120 >crew.log
wait_until grep -q ready crew.log
profile_until 'has_trials profile' causalctl experiment start --pid "$pid" "${choices[@]}" --wait -o profile
finish "$pid"
shares profile | expect_json "$only_the_seen"

step "threads born during it"
profile_until 'has_trials profile' causalctl run "${choices[@]}" -o profile -- "$WORKLOADS/crew" 120
shares profile | expect_json "$only_the_seen"

step "a raw futex, a semaphore, a condition variable and a sleep, after a fork and among 1,000 threads"
# Half of each lap, made 80% faster, gains 40; credit lost on the way would leave about 0.
profile_until "has_trials profile $ENOUGH" causalctl run --progress work_done --only candidate --speedups 80 -o profile -- \
    "$WORKLOADS/relay" 120
expect_gain profile work_done 30 50
