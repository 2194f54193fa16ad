#!/usr/bin/env bash
# The HTML report in headless Chromium, and the Coz export in Coz's own viewer. Needs no root.
# shellcheck source=harness.bash
source "$(dirname "$0")/harness.bash"
need_command chromium
need_command pdftotext
profile=$SOURCE_DIR/tests/fixtures/every-record.jsonl

step "only source files are copied into a page"
echo "secret words" >key.pem
sed "s|src/server.c|$SCRATCH/key.pem|" "$profile" | causalctl report - --format html >key.html
expect_match key.pem key.html
if grep -q "secret words" key.html; then fail "the page holds a file that is no source"; fi

step "the page"
mkdir tree
printf '%s\r\n' '#include <stdio.h>' '' 'int parse(void) /* </script><img src="x"> */' '{' '}' >tree/server.c
causalctl report "$profile" --source-dir tree -o report.html
head -n 1 "$profile" | causalctl report - -o empty.html
causalctl report "$profile" -o export.coz 2>/dev/null
HOME=$SCRATCH python3 -B "$SOURCE_DIR/tests/report/page.py" "$@"
command -v coz >/dev/null || skip "all has passed but Coz's viewer: coz-profiler is not installed"
