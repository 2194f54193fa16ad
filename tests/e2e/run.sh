#!/usr/bin/env bash
# causalctl run, with a private daemon.
source "$(dirname "$0")/harness.bash"
need_bpf # but no quiet host
mkdir tmp
export TMPDIR=$SCRATCH/tmp
restless=$WORKLOADS/restless

step "the command keeps its input, output, descriptors and status"
# shellcheck disable=SC2016
with_descriptors() {
    causalctl run "${QUICK[@]}" -o profile -- sh -c 'cat; echo extra >&3; "$0" steady "$1"; exit 3' "$restless" "$1" <<<typed 3>extra
}
STATUS=3 profile_for 2 'has_trials profile' with_descriptors LENGTH
[[ $(<out) == typed && $(<extra) == extra ]] || fail "the command's descriptors were not its own"
expect_match candidate err
expect_report '.results[0].location == "candidate"' profile
expect_error 127 "cannot run 'no-such-command'" causalctl run -- no-such-command
expect_status 5 causalctl run --progress main -- sh -c 'exit 5'

step "a profile that cannot be saved outlives the private daemon"
save_to_full_disk() {
    rm -f tmp/*
    causalctl run "${QUICK[@]}" -o /dev/full -- "$restless" steady "$1"
}
STATUS=1 profile_for 2 'has_trials tmp/*.jsonl' save_to_full_disk LENGTH
expect_match "No space left.*kept.*$(basename tmp/*.jsonl)" err
rm tmp/*.jsonl

step "a server that daemonizes is followed, and ended with the duration"
cp "$restless" "server-$$"
profile_for 2 'has_trials profile' timeout 100 causalctl run "${QUICK[@]}" --duration LENGTHs -o profile -- "./server-$$" daemonize 200
expect_report '.results[0].location == "candidate"' profile
for server in $(pgrep -x "server-$$"); do PATIENCE=10 wait_until is_gone "$server"; done

step "a point that never appears is named, and the command completes"
# shellcheck disable=SC2016
STATUS=1 profile_for 2 'grep no_such_function err' \
    causalctl run --progress no_such_function -- sh -c '"$0" steady LENGTH; echo complete' "$restless"
expect_match complete out

step "--end-to-end repeats the command, completes the last run, and counts none of its marks"
printf '#include <causal.h>\nint main(void) { for (int i = 0; i < 9; i++) { usleep(3000); CAUSAL_PROGRESS_NAMED(run); } }' |
    cc -I "$SOURCE_DIR/include" -include unistd.h -x c - -o marked
# shellcheck disable=SC2016
profile_for 2 'has_trials profile' causalctl run --end-to-end --duration LENGTHs -o profile -- \
    sh -c 'echo begin; "$0" steady 0.03; ./marked; echo end' "$restless"
(($(grep -c begin out) > 3 && $(grep -c begin out) == $(grep -c end out))) || fail "runs were missing or cut short"
jq -s '[.[] | select(.type == "trial").points[0].count] | add' profile | expect_json ". > 0 and . <= $(grep -c end out)"

step "a host that cannot work says why"
expect_error 1 'pid namespace' unshare --pid --fork causalctl run -- true
without_btf=(unshare --mount sh -c 'mount -t tmpfs none /sys/kernel/btf && exec "$@"' -)
expect_error 1 'BTF' "${without_btf[@]}" causalctl run "${QUICK[@]}" -- "$restless" steady 0.5
expect_status 1 "${without_btf[@]}" causalctl doctor
expect_match '^FAIL.*BTF' out
expect_status 0 causalctl doctor --format json
expect_json '.ok and (.checks | length) > 4' out

step "the private daemon leaves nothing, even when its client is killed"
[[ -z $(ls tmp) ]] || fail "a private folder was left"
background causalctl run "${QUICK[@]}" -- "$restless" steady 60 2>err
wait_until grep -q slowed err
private=$(pgrep -P "$pid" -x causald)
kill -KILL "$pid"
wait_until is_gone "$private"
finish "$pid"
[[ -z $(ls tmp) ]] || fail "a private folder was left"
