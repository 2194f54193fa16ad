#!/usr/bin/env bash
# Watches: from a file to Prometheus's list and a report, through reloads, a new build and a restart.
source "$(dirname "$0")/harness.bash"
for tool in prometheus prometheus-node-exporter promtool; do need_command "$tool"; done
rules=$SOURCE_DIR/packaging/prometheus/causald.rules.yml
prom=metrics/causald.prom
watching() { causalctl watch list --format json | jq -e "$1"; }

step "the shipped rules"
promtool check rules --lint-fatal "$rules" >out
promtool test rules "$SOURCE_DIR/tests/prometheus/rules.yml" >out

step "two services are watched, and a bad file is named"
need_bpf # but no quiet host
# A name that would break out of a label, were it not quoted.
shop=shop$$ mail="m$$"$'"}\\\n'
cp "$WORKLOADS/service" "$shop"
cp "$WORKLOADS/service" "$mail"
mkdir watch.d
printf '[Watch]\nComm=%s\nProgress=work_done\nEvery=1s\n' "$shop" >watch.d/shop.conf
printf '[Watch]\nComm=m%s*\nEvery=1s\nDuration=1500ms\n' $$ >watch.d/mail.conf
printf '[Watch]\nUnit=shop\nEvry=1s\n' >watch.d/bad.conf
background "./$shop" busy 600
busy=$pid
background "./$mail" light 600
light=$pid
start_daemon --watch-dir watch.d --metrics-dir metrics
expect_match 'watch.d/bad.conf:3: there is no key Evry=' daemon.log
expect_status 0 causalctl watch list
expect_match 'bad.conf:3' err

# Each chooses its own port, and tells it.
port_of() { ss -Hltnp | sed -n "s/.*127.0.0.1:\([0-9]*\) .*pid=$1,.*/\1/p" | grep .; }
chmod 755 .
background setpriv --reuid prometheus --regid prometheus --clear-groups \
    prometheus-node-exporter --web.listen-address 127.0.0.1:0 --collector.disable-defaults \
    --collector.textfile --collector.textfile.directory metrics 2>exporter.log
exporter=$pid
wait_until port_of "$exporter"
cat >prometheus.yml <<END
global: {scrape_interval: 500ms, evaluation_interval: 500ms}
rule_files: ["$rules"]
scrape_configs: [{job_name: node, static_configs: [{targets: ["127.0.0.1:$(port_of "$exporter")"]}]}]
END
background prometheus --web.listen-address 127.0.0.1:0 --config.file prometheus.yml --storage.tsdb.path tsdb 2>prometheus.log
prometheus=$pid
wait_until port_of "$prometheus"
answers() { promtool query instant -o json "http://127.0.0.1:$(port_of "$prometheus")" "$1" | tee answer | jq -e "$2"; }

step "the fleet's list leads with the busy one, though the light one would gain a larger share"
wait_until answers 'sort_desc(fleet:causald_worth:cpus)' 'any(.[]; .metric.watch == "shop") and any(.[]; .metric.watch == "mail")'
expect_json '.[0].metric | .watch == "shop" and .location == "encode"' answer
wait_until answers 'sort_desc(causald_gain_ratio)' '.[0].metric.location == "wait:back_off"'
expect_json ".[0].metric.target == \"m$$\\\"}\\\\\\\\x0a\"" answer
answers 'causald_gain_ratio{location="encode"}' '.[0].value[1] | tonumber | . > 0 and . <= 0.5' >out
answers node_textfile_scrape_error '.[0].value[1] == "0"' >out
promtool check metrics <$prom
expect_match '^causald_gain_ratio\{watch="shop",location="encode"\} 0\.' $prom
expect_match '^causald_target_cpus\{watch="mail",workload="m.*",target="m' $prom
expect_match '^causald_bad_watch_files 1$' $prom
expect_error 1 'Permission denied' setpriv --reuid 61001 --regid 61001 --clear-groups cat $prom
for ended in "$prometheus" "$exporter" "$light"; do finish "$ended"; done

step "a reload drops a watch, and its metrics"
rm watch.d/mail.conf watch.d/bad.conf
kill -HUP "$daemon"
wait_until watching '[.watches[].name] == ["shop"] and .problems == []'
expect_no_match 'watch="mail"' $prom
expect_match 'location="encode"' $prom

step "rounds are reported by target, hold nothing, and are not among the experiments"
expect_report '.results[0].location == "encode" and all(.runs[]; .held_ns == 0 and .trials == 0)' --comm "$shop" --since 1d
expect_json 'all(.warnings[]; .code != "some-rounds" and .code != "other-builds")' report.json
causalctl experiment list --format json | expect_json '.experiments == []'
causalctl whatif "$(jq -r '.runs[0].id' report.json)" --faster encode=50 --format json | expect_json '.results[0].gain > 20'
causalctl experiment status "$(jq -r '.runs[0].id' report.json)" --format json |
    expect_json '.trials == 0 and .void_trials == 0 and .max_slowdown_pct and (has("digest") | not)'
expect_error 1 "there are rounds of --comm" causalctl report --unit "$shop"

step "a new build is followed, and reported apart"
build() { sed -n 's/^causald_target_build_info.*build="\(.*\)".*/\1/p' $prom; }
old=$(build)
is_new() { [[ $(build) && $(build) != "$old" ]]; }
finish "$busy"
objcopy --remove-section .note.gnu.build-id "$WORKLOADS/service" "$shop"
background "./$shop" busy 600
wait_until is_new
expect_report "any(.warnings[]; .code == \"other-builds\" and (.message | contains(\"${old:0:12}\")))" --watch shop
expect_report '(.runs | length == 1) and any(.warnings[]; .code == "some-rounds") and all(.warnings[]; .code != "other-builds")' \
    --watch shop --mix-builds --rounds 1
causalctl watch save --watch shop --build "${old:0:8}" -o old.profile
jq -s . old.profile | expect_json "[.[] | select(.in_scope and .build_id).build_id] | unique == [\"$old\"]"
expect_report '.results[0].location == "encode"' old.profile

step "under a budget, a restart of the daemon brings no new round, and loses no finished one"
printf '[Watch]\nComm=%s\nProgress=work_done\nDuration=2s\nBudget=0.01%%\n' "$shop" >watch.d/shop.conf
kill -HUP "$daemon"
wait_until watching '.watches[0] | .budget_pct and .targets[0].state == "waiting"'
ls state/rounds >before
kill -KILL "$daemon"
wait "$daemon" 2>/dev/null || true
rm $prom
: >state/rounds/00000000.jsonl
start_daemon --watch-dir watch.d --metrics-dir metrics
watching '.watches[0].targets[0] | .state == "waiting" and .due_ns > 300e9 and .leader == "encode"' >out
expect_match 'location="encode"' $prom
ls state/rounds >after
cmp before after

step "old rounds go"
finish "$daemon"
rm watch.d/shop.conf
expect_error 2 'with its unit' causald --watch-max-age 7
start_daemon --watch-dir watch.d --watch-max-age 1s
wait_until sh -c '! ls state/rounds | grep .'
