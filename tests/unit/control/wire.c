#include "base/wire.h"

#include <criterion/criterion.h>
#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

static struct wire *near, *far;

static void connect_ends(void)
{
    int ends[2];
    cr_assert_eq(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
    near = wire_new(ends[0], 1000);
    far = wire_new(ends[1], WIRE_MAX_REPLY_BYTES);
}

static void free_ends(void)
{
    wire_free(near);
    wire_free(far);
}

TestSuite(wire, .init = connect_ends, .fini = free_ends);

static int receive_after(const char *bytes, size_t length)
{
    cr_assert_eq(write(wire_fd(far), bytes, length), (ssize_t)length);
    auto_json message = NULL;
    int r = wire_receive(near, &message, NULL);
    return r < 0 ? r : json_member_integer(message, "n");
}

Test(wire, messages_may_come_in_pieces_or_together)
{
    cr_expect_eq(receive_after("{\"n\"", 4), -EAGAIN);
    cr_expect_eq(receive_after(":1}\0{\"n\":2}\0{", 13), 1);
    cr_expect_eq(receive_after("", 0), 2);
    cr_expect_eq(receive_after("\"n\":3}", 7), 3);
    shutdown(wire_fd(far), SHUT_WR);
    cr_expect_eq(wire_receive(near, &(json_t *){NULL}, NULL), -ECONNRESET);
}

Test(wire, only_objects_within_the_limit_pass)
{
    cr_expect_eq(receive_after("[1]", 4), -EBADMSG);
    cr_expect_eq(receive_after("{\"n\":\"\xff\"}", 10), -EBADMSG);
    g_autofree char *endless = g_strnfill(1001, ' ');
    cr_expect_eq(receive_after(endless, 1001), -EMSGSIZE);
}

Test(wire, a_large_message_waits_for_its_reader_and_keeps_its_descriptor)
{
    int ends[2];
    cr_assert_eq(pipe(ends), 0);
    auto_fd reader = ends[0];
    auto_fds sent = {0};
    g_autofree char *text = g_strnfill(3 << 20, 'x');
    cr_assert_eq(wire_send(near, json_pack("{ss si}", "text", text, "fd", fds_add(&sent, ends[1])), &sent),
                 0);
    cr_expect_gt(wire_backlog(near), 0);

    auto_json message = NULL;
    auto_fds received = {0};
    while (wire_receive(far, &message, &received) == -EAGAIN)
        cr_assert_eq(wire_flush(near), 0);
    cr_expect(g_str_equal(json_member_text(message, "text"), text));
    cr_assert_eq(write(fds_get(&received, json_object_get(message, "fd")), "!", 1), 1);
    fds_close(&received);
    char bytes[2];
    cr_expect_eq(read(reader, bytes, 2), 1);
    cr_expect_eq(read(reader, bytes, 2), 0, "no copy of the descriptor stays open");
}

Test(wire, a_descriptor_goes_with_its_own_message)
{
    auto_fd null = open("/dev/null", O_RDONLY);
    wire_tell(far, json_object(), -1, WIRE_NO_DEADLINE);
    wire_tell(far, json_array(), null, WIRE_NO_DEADLINE);
    wire_tell(far, json_object(), null, WIRE_NO_DEADLINE);
    for (size_t i = 0; i < 3; i++) {
        auto_json message = NULL;
        auto_fds fds = {0};
        cr_expect_eq(wire_receive(near, &message, &fds), i == 1 ? -EBADMSG : 0);
        cr_expect_eq(fds.count, i == 2);
    }
}

Test(wire, descriptors_cannot_pile_up_in_a_message_that_never_ends)
{
    union {
        struct cmsghdr header;
        char bytes[CMSG_SPACE(sizeof(int))];
    } control = {.header = {CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS}}; /* standard input */
    struct msghdr part = {.msg_iov = &(struct iovec){" ", 1},
                          .msg_iovlen = 1,
                          .msg_control = &control,
                          .msg_controllen = sizeof(control)};
    for (int i = 0; i <= WIRE_MAX_FDS; i++) {
        cr_assert_eq(sendmsg(wire_fd(far), &part, 0), 1);
        cr_expect_eq(wire_receive(near, &(json_t *){NULL}, NULL), i < WIRE_MAX_FDS ? -EAGAIN : -EMSGSIZE);
    }
}

Test(wire, bytes_beyond_the_limit_are_refused)
{
    g_autoptr(GBytes) sent = g_bytes_new_take(g_malloc0(1001), 1001), received = NULL;
    cr_assert_eq(wire_tell_bytes(far, sent, -1, WIRE_NO_DEADLINE), 0);
    cr_expect_eq(wire_await_bytes(near, WIRE_NO_DEADLINE, &received, NULL), -EMSGSIZE);
}
