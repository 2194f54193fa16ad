#!/usr/bin/env bash
# Stored rounds, of which some are damaged, and who may read the metrics. Nothing is profiled.
# shellcheck source=harness.bash
source "$(dirname "$0")/harness.bash"
((EUID == 0)) || skip "the daemon needs root"
mkdir -p state/rounds
for id in 0000000{a,b,c,d}; do
    for file in "$SOURCE_DIR"/tests/fixtures/7235880-round/*; do sed "s/66bbc360/$id/" "$file" >"state/rounds/$id.${file##*.}"; done
done
printf z | dd of=state/rounds/0000000a.json conv=notrunc status=none
: >state/rounds/0000000c.jsonl
printf z | dd of=state/rounds/0000000d.jsonl conv=notrunc status=none
start_daemon --watch-dir watch.d --metrics-dir metrics --metrics-group 61001

step "a damaged record costs nothing, and a damaged profile only itself"
expect_match 'record of round 0000000a is damaged' daemon.log
expect_report '([.runs[].id] | sort == ["0000000a", "0000000b"]) and .results[0].location == "secret_project"
    and (.warnings | length == 1 and .[0].code == "damaged-rounds" and (.[0].message | contains("0000000d, 0000000c")))' --watch shop
expect_error 0 '0000000d, 0000000c' causalctl watch save --comm shopfx -o saved
expect_report '(.runs | length == 2) and .warnings == []' saved
for id in 0000000{c,d}; do causalctl experiment remove "$id"; done
expect_report '(.runs | length == 2) and .warnings == []' --watch shop

step "the metrics are for one group"
chmod 755 .
expect_status 0 setpriv --reuid 61002 --regid 61001 --clear-groups grep stored_rounds metrics/causald.prom
expect_error 1 'Permission denied' setpriv --reuid 61002 --regid 61002 --clear-groups cat metrics/causald.prom
expect_error 2 'no group no-such' causald --metrics-group no-such
