#!/usr/bin/env bash
# A program is called what its user calls it, and a slip of the finger gets a guess.
source "$(dirname "$0")/harness.bash"
need_bpf
export CAUSAL_METHOD=forecast

cat >server.c <<'END'
#include <causal.h>
#include <sys/wait.h>
#include <unistd.h>
static void hidden(void) { for (volatile int i = 0; i < 300000; i++) continue; }
void serve_request(void) { hidden(); CAUSAL_PROGRESS_NAMED(served); }
int main(void)
{
    for (alarm(120);; wait(NULL)) {
        serve_request();
        if (fork() == 0)
            _exit(0);
    }
}
END
cc -I "$SOURCE_DIR/include" -rdynamic -s server.c -o check-files
ln -s check-files server
background ./server
wait_until grep -q check-files "/proc/$pid/maps"
start=(causalctl experiment start --pid "$pid" --wait)

step "mistyped names"
expect_error 1 "did you mean 'serve_request'\?" "${start[@]}" --only serve_reqeust
expect_error 1 "did you mean 'usdt:causal:served'\?" "${start[@]}" --progress usdt:causal:serve

step "a nameless function is called after the process, and children that never pass the point are no matter"
nameless='.results[] | select(.location | startswith("server+0x"))'
profile_for 2 "reports 'any($nameless; .caller == \"serve_request\")' profile" \
    "${start[@]}" --scope server --duration LENGTHs -o profile
expect_no_match 'check-files|brief-processes' out
name=$(causalctl report profile --format json | jq -r "first($nameless | select(.caller == \"serve_request\")).location")
expect_error 1 "did you mean '${name/+/.}'" causalctl whatif profile --faster "${name/server/sevrer}=50"

step "its file's own name still finds it"
profile_for 2 "reports .results[0] profile" \
    "${start[@]}" --only "${name/server/check-files}" --duration LENGTHs -o profile
expect_report ".results[0].location == \"$name\"" profile
