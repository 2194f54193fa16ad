#include "daemon/sandbox/sandbox.h"

#include <criterion/criterion.h>
#include <unistd.h>

/* Returns the errno of the child's attempt, or the negative one of waiting for it. */
static int start(const char *what, struct sandbox **child)
{
    struct error error;
    cr_assert_eq(sandbox_spawn(BUILD_DIR "/tests/unit/sandbox/sandbox-child", (const char *[]){what, NULL},
                               NULL, child, &error),
                 0);
    g_autoptr(GBytes) result = NULL;
    int r = sandbox_receive((*child)->fd, sizeof(int), SANDBOX_NO_DEADLINE, &result, NULL);
    return r < 0 ? r : *(const int *)g_bytes_get_data(result, NULL);
}

Test(sandbox, a_child_can_only_compute_within_its_limits)
{
    static const struct {
        const char *what;
        int result;
    } cases[] = {{"little", 0},     {"much", ENOMEM}, {"shared", EPERM}, {"open", EPERM},
                 {"socket", EPERM}, {"fork", EPERM},  {"signal", EPERM}, {"spin", -EPIPE}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        auto_sandbox child = NULL;
        cr_expect_eq(start(cases[i].what, &child), cases[i].result, "%s", cases[i].what);
    }
}

Test(sandbox, a_child_has_no_privileges)
{
    auto_sandbox child = NULL;
    start("little", &child);
    g_autofree char *path = g_strdup_printf("/proc/%d/status", child->pid), *status = NULL;
    cr_assert(g_file_get_contents(path, &status, NULL, NULL));
    cr_expect(g_regex_match_simple("Uid:(\t[1-9][0-9]*){4}\n", status, 0, 0));
    cr_expect(strstr(status, "CapPrm:\t0000000000000000") && strstr(status, "NoNewPrivs:\t1"));
}

Test(sandbox, messages_carry_bytes_and_a_descriptor_within_limits)
{
    auto_sandbox child = NULL;
    start("little", &child);
    size_t size = 4 << 20;
    g_autoptr(GBytes) sent = g_bytes_new_take(g_strnfill(size, 'x'), size), received = NULL;
    int ends[2];
    cr_assert_eq(pipe(ends), 0);
    cr_assert_eq(sandbox_send(child->fd, g_bytes_get_data(sent, NULL), size, ends[1], SANDBOX_NO_DEADLINE),
                 0);
    auto_fd passed = -1;
    cr_assert_eq(sandbox_receive(child->fd, size, SANDBOX_NO_DEADLINE, &received, &passed), 0);
    cr_expect(g_bytes_equal(sent, received));
    char byte = 0;
    cr_expect(write(passed, "!", 1) == 1 && read(ends[0], &byte, 1) == 1 && byte == '!');

    cr_expect_eq(sandbox_receive(child->fd, size, now_ns() + NS_PER_MS, &received, NULL), -ETIMEDOUT);
    cr_assert_eq(sandbox_send(child->fd, "four", 4, -1, SANDBOX_NO_DEADLINE), 0);
    cr_expect_eq(sandbox_receive(child->fd, 3, SANDBOX_NO_DEADLINE, &received, NULL), -EMSGSIZE);
}
