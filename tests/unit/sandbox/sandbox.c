#include "daemon/sandbox/sandbox.h"

#include <criterion/criterion.h>
#include <unistd.h>

/* Returns the errno of the child's attempt, or the negative one of waiting for it. */
static int start(const char *what, struct child **child)
{
    struct error error;
    cr_assert_eq(child_spawn(BUILD_DIR "/tests/unit/sandbox/sandbox-child", what, NULL, child, &error), 0);
    auto_json result = NULL;
    return wire_await((*child)->wire, WIRE_NO_DEADLINE, &result, NULL)
               ?: json_member_integer(result, "errno");
}

Test(sandbox, a_child_can_only_compute_within_its_limits)
{
    static const struct {
        const char *what;
        int result;
    } cases[] = {{"little", 0},     {"much", ENOMEM}, {"shared", EPERM}, {"open", EPERM},
                 {"socket", EPERM}, {"fork", EPERM},  {"signal", EPERM}, {"spin", -ECONNRESET}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        auto_child child = NULL;
        cr_expect_eq(start(cases[i].what, &child), cases[i].result, "%s", cases[i].what);
    }
}

Test(sandbox, a_child_has_no_privileges)
{
    auto_child child = NULL;
    start("little", &child);
    g_autofree char *path = g_strdup_printf("/proc/%d/status", child->pid), *status = NULL;
    cr_assert(g_file_get_contents(path, &status, NULL, NULL));
    cr_expect(g_regex_match_simple("Uid:(\t[1-9][0-9]*){4}\n", status, 0, 0));
    cr_expect(strstr(status, "CapPrm:\t0000000000000000") && strstr(status, "NoNewPrivs:\t1"));
}

Test(sandbox, messages_carry_bytes_and_a_descriptor_within_limits)
{
    auto_child child = NULL;
    start("little", &child);
    size_t size = 4 << 20;
    g_autoptr(GBytes) sent = g_bytes_new_take(g_strnfill(size, 'x'), size), received = NULL;
    int ends[2];
    cr_assert_eq(pipe(ends), 0);
    cr_assert_eq(wire_tell_bytes(child->wire, sent, ends[1], WIRE_NO_DEADLINE), 0);
    cr_assert_eq(wire_await_bytes(child->wire, WIRE_NO_DEADLINE, &received, NULL), 0);
    cr_expect(g_bytes_equal(sent, received));
    char byte = 0;
    cr_expect(read(ends[0], &byte, 1) == 1 && byte == '!');
    cr_expect_eq(wire_await_bytes(child->wire, now_ns() + NS_PER_MS, &received, NULL), -ETIMEDOUT);
}
