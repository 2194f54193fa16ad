#!/usr/bin/env bash
# Runs as root in the guest, as an operator and two colleagues would. Emulation is too slow for accuracy, so
# this checks behaviour only.
source "$(dirname "$0")/../e2e/harness.bash"
unset CAUSAL_SOCKET
PATIENCE=180 POLL_S=0.5
trap 'status=$?; ((status == 0)) || { cat out err || true; journalctl --no-pager -n 30 -u causald; }' EXIT
property() { systemctl show --value --property "$1" causald; }
daemon_is() { [[ $(property ActiveState) == "$1" && $(property MainPID) != "${2:-}" ]]; }
alice=(setpriv --reuid alice --regid alice --init-groups)

step "install, on Linux $(uname -r), $(cut -d . -f 1 /proc/uptime)s after its start"
[[ $(uname -r) == 6.1.* && $(</proc/sys/kernel/perf_event_paranoid) == 3 ]] || fail "this is not Debian 12's kernel"
dpkg --install /opt/causald_*.deb >out
printf '%s\n' 'u alice 1001' 'u bob 1002' 'm alice causal' | systemd-sysusers - 2>err

step "the socket starts the daemon, for the group alone"
expect_error 1 'group causal' setpriv --reuid bob --regid bob --init-groups causalctl experiment list
daemon_is inactive
"${alice[@]}" causalctl experiment list >out
daemon_is active

step "the doctor, for whom this kernel must accept every BPF program"
expect_status 0 "${alice[@]}" causalctl doctor
expect_match '^no +uprobe-multi' out
expect_match '^no +requests' out

step "a colleague profiles a service by its unit"
systemd-run --quiet --unit shop --uid alice --nice 19 --property CPUWeight=1 --property PrivateTmp=yes "$WORKLOADS/restless" steady 900
shop=$(systemctl show --value --property MainPID shop)
start=("${alice[@]}" causalctl experiment start "${QUICK[@]}" --duration 10m)
# One thread emulates both CPUs, so a busy service would take most of its time from loading BPF.
kill -STOP "$shop"
id=$("${start[@]}" --unit shop)
kill -CONT "$shop"
# Emulation makes most trials void, so this waits only for one that has added delay and counted progress.
wait_until grep -q '"speedup":50,.*"delay_ns":[1-9].*"count":[1-9]' "/var/lib/causald/$id.jsonl"

step "the service is stopped in mid-trial, and keeps the trials"
! flock --nonblock /run/causald/brakes.lock true || fail "the service does not hold the host's lock"
systemctl stop causald 2>err
[[ $(property Result) == success ]] || fail "the daemon did not stop cleanly"
systemctl start causald
has_state "$id" stopped >out
"${alice[@]}" causalctl report "$id" --format json | expect_json '.runs[0].held_ns > 0'
jq -s . "/var/lib/causald/$id.jsonl" |
    expect_json 'any(.[]; .type == "trial" and .delay_ns > 0 and .points[0].count > 0) and any(.[]; .type == "wait")'

step "a watch file starts the daemon, a reload takes in another, and a report follows"
systemctl stop causald 2>err
systemd-sysusers --inline 'g prometheus -' 2>err
echo Unit=shop >/etc/causald/watch.d/bad.conf
wait_until daemon_is active
printf '[Watch]\nUnit=shop\nDuration=10s\n' >/etc/causald/watch.d/shop.conf
systemctl reload causald
# The service runs meanwhile: emulated hooks are so dear that the first slice may be the only one.
wait_until grep -E '^causald_rounds_(finished|failed)_total.watch="shop". 1' /run/causald/causald.prom
setpriv --reuid bob --regid prometheus --clear-groups grep -q '^causald_rounds_finished_total.* 1$' /run/causald/causald.prom
expect_status 1 setpriv --reuid bob --regid bob --clear-groups cat /run/causald/causald.prom
rm /etc/causald/watch.d/*.conf
systemctl reload causald
expect_report 'any(.results[]; .location == "compute") and all(.runs[]; .held_ns == 0)' --unit shop --since 1d
expect_error 1 'use sudo' "${alice[@]}" causalctl report --unit shop
journalctl -u causald >journal
expect_match 'watch.d/bad.conf:1: ' journal

# shellcheck source=further.bash
[[ -e /opt/quick ]] || source "$SOURCE_DIR/tests/guest/further.bash"

step "removal, after which the service runs on"
dpkg --purge causald >out
daemon_is inactive
[[ ! -e /var/lib/causald && ! -e /etc/causald && -z $(find /etc/systemd /run/causald -mindepth 1 -name '*causald*') ]] ||
    fail "something was left"
! is_gone "$shop" || fail "the profiled service died"
echo PASSED
