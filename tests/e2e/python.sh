#!/usr/bin/env bash
# Debian's Python, which is stripped, gets its own names. tests/bench/python has the other versions and the gains.
source "$(dirname "$0")/harness.bash"
need_bpf
need_command "${PYTHON:=/usr/bin/python3}"
[[ $(uname -m) == x86_64 ]] || skip "Python's frames are read only on x86-64"
export CAUSAL_METHOD=forecast
PROGRAMS=$SOURCE_DIR/tests/workloads/python

# start PROGRAM ARG...
start() {
    background "$PYTHON" "$PROGRAMS/$1" "${@:2}"
    wait_until grep -qE 'python3' "/proc/$pid/maps"
}

# record FILTER OPTION...: until the filter is true of the report.
record() { profile_for 2 "reports '$1' profile" causalctl experiment start --pid "$pid" --duration LENGTHs --wait -o profile "${@:2}"; }

has() { echo "any(.results[]; .location | test(\"$1\"))"; }

step "functions, also of a forked process; the default method holds nothing"
start truth.py tasks run 200
record "$(has ^prepare$) and $(has audit$) and $(has ^wait:serve$)" --method auto --progress syscall:getppid
expect_report 'first(.results[] | select(.location == "prepare")) | .file | endswith("python/truth.py")' profile
expect_json 'all(.results[]; .location | test("_PyEval|\\+0x") | not)' report.json
expect_no_match '"type":"trial"|unsupported-runtime' profile
expect_match '"managed-code-untried"' profile
expect_match '"call":1,"syscall":"(clock_nanosleep|pselect6|select)"' profile
causalctl report profile --format folded >stacks
expect_match ';main;.*run_until_complete;.*[.;]handle;(.*;)?prepare;_PyEval_EvalFrameDefault' stacks

step "top has those names too"
profile_for 2 "grep -q audit out" causalctl top --pid "$pid" --duration LENGTH00ms
expect_no_match --progress out

step "what cannot be done is said at once"
expect_status 1 causalctl experiment start --pid "$pid" --progress prepare --wait
expect_match "Python code can be neither a progress point.*syscall:" err
expect_status 1 causalctl experiment start --pid "$pid" --method trials --progress syscall:getppid --wait
expect_match 'trials cannot test Python code.*--method forecast' err
finish "$pid"

step "lines and names of the user's choice, and the GIL"
line=truth.py:$(grep -n 'mark: prepare' "$PROGRAMS/truth.py" | cut -d: -f1)
start truth.py contended run 200
record "$(has "^$line$") and $(has ^audit$)" --only "$line" --only audit
expect_report '[.results[] | select(.sample_share > 5)] | length == 2' profile
expect_no_match managed-code-untried profile
expect_match '"call":3,.*"variable":"GIL"' profile
finish "$pid"

step "code that is replaced keeps the right name, and the program its results"
start reload.py
wanted=$(has "garbage collection")
# Without qualified names, the rows of both are <listcomp>.
[[ $("$PYTHON" --version) == *" 3.10."* ]] || wanted+=" and $(has first) and $(has other)"
record "$wanted"
causalctl report profile --format folded >stacks
expect_match ';call_first;(.*;)?first;' stacks
expect_match ';call_other;(.*;)?other;' stacks
expect_no_match 'call_first;.*;other[.;]|call_other;.*;first[.;]' stacks
! is_gone "$pid" || fail "it has ended"
finish "$pid"

step "names of any script and length"
start names.py
record "$(has ccc)"
causalctl report profile --format folded >stacks
expect_match ';größe;(.*;)?計算;(.*;)?𠮷田;(.*;)?a{255};(.*;)?b{256};(.*;)?c{300};' stacks
finish "$pid"

step "an interpreter that cannot be read is no advice"
background perl -e '1 while 1'
wait_until grep -q perl "/proc/$pid/comm"
expect_status 1 causalctl experiment start --pid "$pid" --wait
expect_match 'runs Perl, whose functions get no names.*--scope' err
record "$(has ^Perl_)" --scope perl
expect_match '"unsupported-runtime"' profile
finish "$pid"

step "trials of a launched command say what they leave out"
background causalctl run --method trials --progress syscall:getppid -- "$PYTHON" "$PROGRAMS/truth.py" threads run 60 2>err
wait_until grep -q 'warning: trials cannot test Python code' err
