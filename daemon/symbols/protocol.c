#include "daemon/symbols/protocol.h"

#include <stdio.h>

void message_clear(struct message *message)
{
    g_clear_pointer(&message->value, g_variant_unref);
    fd_close(&message->fd);
}

int message_send(struct wire *wire, struct message message, int64_t deadline_ns)
{
    GVariant *value = message.value ? message.value : g_variant_new("()");
    g_autoptr(GVariant) whole =
        g_variant_ref_sink(g_variant_new("(iuv)", message.code, message.module, value));
    g_autoptr(GBytes) bytes = g_variant_get_data_as_bytes(whole);
    return wire_tell_bytes(wire, bytes, message.fd, deadline_ns);
}

/* GVariant reads any bytes safely: malformed values come out as zero or empty, and strings as UTF-8. */
static int receive(struct wire *wire, int64_t deadline_ns, struct message *message)
{
    g_autoptr(GBytes) bytes = NULL;
    auto_fds fds = {0};
    int r = wire_await_bytes(wire, deadline_ns, &bytes, &fds);
    if (r < 0)
        return r;
    g_autoptr(GVariant) whole =
        g_variant_ref_sink(g_variant_new_from_bytes(G_VARIANT_TYPE("(iuv)"), bytes, FALSE));
    g_variant_get(whole, "(iuv)", &message->code, &message->module, &message->value);
    message->fd = fds_take_only(&fds);
    return 0;
}

static int converse(struct wire *wire, struct message question, struct conversation *conversation,
                    struct message *reply)
{
    int r = message_send(wire, question, conversation->deadline_ns);
    for (; r == 0; message_clear(reply)) {
        r = receive(wire, conversation->deadline_ns, reply);
        if (r < 0 || reply->code <= REPLY_ANSWER)
            break;
        if (now_ns() > conversation->deadline_ns)
            return -ETIMEDOUT;
        auto_fd file = conversation->meet_want(conversation, reply);
        r = message_send(wire, (struct message){.code = MIN(file, 0), .fd = file}, conversation->deadline_ns);
    }
    return r;
}

int message_ask(struct child **child, struct message question, struct conversation *conversation,
                GVariant **answer, struct error *error)
{
    auto_message reply = {.fd = -1};
    int r = converse((*child)->wire, question, conversation, &reply);
    if (r < 0 ||
        !g_variant_is_of_type(reply.value, G_VARIANT_TYPE(reply.code < 0 ? "s" : conversation->type))) {
        child_clear(child);
        return r ?: -EPROTO;
    }
    if (reply.code < 0)
        return error_set(error, MAX(reply.code, -EHWPOISON), "%s", g_variant_get_string(reply.value, NULL));
    *answer = g_steal_pointer(&reply.value);
    return 0;
}

int message_want(int code, GVariant *value)
{
    auto_message reply = {.fd = -1};
    return message_send(child_parent(), (struct message){.code = code, .value = value, .fd = -1}, WIRE_NO_DEADLINE)
               ?: receive(child_parent(), WIRE_NO_DEADLINE, &reply) ?: reply.code ?: fd_steal(&reply.fd);
}

int message_serve(const struct sandbox_limits *limits, message_answer_fn *answer, void *context)
{
    int r = sandbox_enter(limits);
    if (r < 0) {
        fprintf(stderr, "%s: cannot give up privileges: %s\n", program_invocation_short_name, strerror(-r));
        return 1;
    }
    for (;;) {
        auto_message question = {.fd = -1};
        if (receive(child_parent(), WIRE_NO_DEADLINE, &question) < 0)
            return 0;
        struct error error = {""};
        struct message reply = {.fd = -1};
        reply.code = answer(context, &question, &reply.value, &error);
        if (reply.code < 0)
            reply.value = g_variant_new_take_string(g_utf8_make_valid(error.text, -1));
        if (reply.value && message_send(child_parent(), reply, WIRE_NO_DEADLINE) < 0)
            return 0;
    }
}

GVariant *array_to_variant(GArray *array)
{
    size_t size = (size_t)array->len * g_array_get_element_size(array);
    return g_variant_new_fixed_array(G_VARIANT_TYPE_BYTE, array->data, size, 1);
}

GArray *array_from_variant(GVariant *bytes, size_t element_size)
{
    size_t size;
    const void *data = g_variant_get_fixed_array(bytes, &size, 1);
    return g_array_append_vals(g_array_new(FALSE, FALSE, element_size), data, size / element_size);
}
