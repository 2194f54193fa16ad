# shellcheck shell=bash
# shellcheck disable=SC2154
# The steps of inside.sh that take minutes under emulation. `./dev bench guest` runs them.

step "a forecast, on a kernel without tracepoints on sockets"
"${alice[@]}" causalctl experiment start --unit shop --method forecast --only candidate --duration 60s --wait -o /tmp/forecast
expect_report '.results[0].location == "candidate" and .results[0].method == "forecast" and any(.warnings[]; .code == "no-socket-events")' /tmp/forecast
expect_error 1 'no tracepoints on sockets' causalctl whatif /tmp/forecast --load 2

step "what is never held, and a thread's id, are refused"
expect_error 1 'init process' causalctl experiment start --pid 1 "${QUICK[@]}"
expect_error 1 'kernel thread' causalctl experiment start --pid 2 "${QUICK[@]}"
thread=$(find "/proc/$shop/task" -mindepth 1 -maxdepth 1 ! -name "$shop" -printf '%f')
expect_error 1 'is a thread' "${start[@]}" --pid "$thread"

step "top shows root the whole host, and a colleague only her own"
systemd-run --quiet --unit other --uid bob sha256sum /dev/zero
causalctl top --duration 2s --format json |
    expect_json '([.units[].name] | contains(["shop.service", "other.service"])) and any(.functions[]; .name | startswith("restless+"))'
"${alice[@]}" causalctl top --duration 2s --format json |
    expect_json 'any(.processes[]; .name == "restless") and all(.processes[]; .name != "sha256sum")'
expect_status 1 "${start[@]}" --unit other
systemctl stop other

step "the limit on memory ends a job, and not the daemon"
main=$(property MainPID)
id=$("${start[@]}" --unit shop)
wait_until has_trials "$id"
systemctl set-property --runtime causald MemoryMax=16M
wait_until has_state "$id" interrupted
systemctl set-property --runtime causald MemoryMax=25%
[[ $(property MainPID) == "$main" ]] || fail "the daemon was killed with its worker"

step "after kill -9 the daemon is back, and lists the experiment as interrupted"
echo 'CAUSALD_OPTIONS=--max-slowdown 80' >/etc/default/causald
mkdir /run/systemd/system/causald.service.d
printf '[Service]\nWatchdogSec=10\n' >/run/systemd/system/causald.service.d/watchdog.conf
systemctl daemon-reload
id=$("${start[@]}" --comm restless --progress syscall:futex)
wait_until has_trials "$id"
main=$(property MainPID)
read -r worker _ <"/proc/$main/task/$main/children" || true
grep -hs tp_name "/proc/$worker"/fdinfo/* >tracepoints || true
expect_match sched_switch tracepoints
# arm64 takes no such hook before Linux 6.4.
[[ $(uname -m) == aarch64 ]] || ! grep sys_enter tracepoints || fail "no hook has taken over from the tracepoint on all system calls"
jq -s . "/var/lib/causald/$id.jsonl" | expect_json 'any(.[]; .type == "trial" and .points[1].count > 0)'
kill -KILL "$main"
wait_until daemon_is active "$main"
causalctl experiment status "$id" --format json | expect_json '.state == "interrupted" and .trials >= 2'

step "the watchdog replaces a daemon that hangs"
main=$(property MainPID)
expect_status 0 "${start[@]}" --cgroup /system.slice/shop.service
expect_match 'at most 80%' err
id=$(<out)
wait_until has_trials "$id"
journalctl -u causald >journal
! grep Watchdog journal || fail "the watchdog bit a healthy daemon"
kill -STOP "$main"
wait_until daemon_is active "$main"
journalctl -u causald >journal
expect_match 'Watchdog timeout' journal
has_state "$id" interrupted >out

step "the doctor names lockdown, which lasts until the next boot"
echo integrity >/sys/kernel/security/lockdown
expect_status 0 causalctl doctor
echo confidentiality >/sys/kernel/security/lockdown
expect_status 1 causalctl doctor
expect_match '^FAIL +bpf +the kernel is in lockdown' out
