# shellcheck shell=bash
# Debian's Coz on the same workloads.
# shellcheck disable=SC2034,SC2154

# coz_build NAME: tests/truth/NAME.c as ./NAME-coz, with the marks and the debug format that Coz needs.
coz_build() {
    need_command coz
    gcc -O2 -gdwarf-4 -gno-variable-location-views -gno-inline-points -pthread -DWITH_COZ "$SOURCE_DIR/tests/truth/$1.c" -o "$1-coz"
}

# coz_run SECONDS PROFILE PROGRAM SCENARIO [OPTION...]: appends to the profile. Coz can hang its program.
coz_run() {
    timeout --kill-after 1 $(($1 * 2 + 5)) coz run --output "$2" "${@:5}" --- "$3" "$4" run "$1" 2>/dev/null || true
}

CANDIDATE_LINE=harness.h:$(grep -n 'the line to speed up' "$SOURCE_DIR/tests/truth/harness.h" | cut -d: -f1)
