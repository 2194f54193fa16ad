#!/usr/bin/env bash
# The steps of a job get their names, and no other argument reaches the profile. tests/unit/report/jobs.c has the gains.
source "$(dirname "$0")/harness.bash"
need_bpf
need_command make
export CAUSAL_METHOD=forecast

mkdir -p 'my src'
seq 20000 | tee 'my src/long.txt' 'my src/brief.txt' settings >/dev/null
cat >Makefile <<'END'
all: sorted brief
sorted:
	cd 'my src' && sort long.txt -o ../sorted && sleep 1
brief:
	cd 'my src' && true && /bin/true brief.txt --password hunter1 --token=hunter2 hunter3.txt /hunter4/a.c u:hunter5@host
	bash -c 'exec -a hunter6 /bin/true --config=settings $$(seq -f hunter%g 5000) Makefile'
	sort settings | grep -v hunter7 >brief
END

step "brief processes are named, by files alone"
expect_status 0 causalctl run -o profile -- make -s -j2 PASSWORD=hunter8
expect_no_match hunter profile
expect_no_match hunter err
jq -cs 'map(select(.type == "command" and .program == "true").files) | sort' profile >files
expect_json '. == [["brief.txt"], ["settings", "Makefile"]]' files
expect_status 0 causalctl whatif profile --faster 'process:sort long.txt=50' --faster process:grep=50
expect_status 0 causalctl why profile process:sleep
expect_status 0 causalctl report profile -o page.html
expect_match '"wait:[a-z_]*sleep"' page.html
expect_error 1 "did you mean 'process:sleep'" causalctl whatif profile --faster process:slep=50

step "--only"
expect_status 0 causalctl run -o profile --only process:sleep --only process:absent -- sh -c 'sleep 1; true'
expect_report 'any(.results[]; .location == "process:sleep") and any(.warnings[]; .code == "unknown-process")' profile
expect_error 2 'trials cannot' causalctl run --method trials --only process:sleep -- true
