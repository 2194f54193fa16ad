#!/usr/bin/env bash
# A server that nobody calls is told so, and a job that only sleeps is not.
source "$(dirname "$0")/harness.bash"
export CAUSAL_METHOD=forecast
need_bpf
start_daemon

cat >idler.py <<'SCRIPT'
import socket, sys, time
if sys.argv[1] != "job":
    listener = socket.create_server(("127.0.0.1", 0))
    print("port", listener.getsockname()[1])
print("ready", flush=True)
while True:
    time.sleep(0.02)
SCRIPT

for kind in server job; do
    step "an idle $kind"
    background python3 idler.py $kind >$kind.out
    pid=$!
    wait_until grep -q ready $kind.out
    expect_status 0 causalctl experiment start --pid $pid --duration 1500ms --wait -o $kind.profile
done
expect_report ".progress[0].answer | startswith(\"No request came to $(head -n 1 server.out) \")" server.profile
expect_json 'any(.warnings[]; .code == "no-requests")' report.json
expect_report 'all(.warnings[]; .code != "no-requests")' job.profile
