#include "daemon/symbols/protocol.h"

#define MESSAGE_MAX_BYTES (256 << 20)

void message_clear(struct message *message)
{
    g_clear_pointer(&message->value, g_variant_unref);
    fd_close(&message->fd);
}

int message_send(int socket, struct message message, int64_t deadline_ns)
{
    GVariant *value = message.value ? message.value : g_variant_new("()");
    g_autoptr(GVariant) whole =
        g_variant_ref_sink(g_variant_new("(iuv)", message.code, message.module, value));
    return sandbox_send(socket, g_variant_get_data(whole), g_variant_get_size(whole), message.fd,
                        deadline_ns);
}

/* GVariant reads any bytes safely: malformed values come out as zero or empty, and strings as UTF-8. */
int message_receive(int socket, int64_t deadline_ns, struct message *message)
{
    g_autoptr(GBytes) bytes = NULL;
    int r = sandbox_receive(socket, MESSAGE_MAX_BYTES, deadline_ns, &bytes, &message->fd);
    if (r < 0)
        return r;
    g_autoptr(GVariant) whole =
        g_variant_ref_sink(g_variant_new_from_bytes(G_VARIANT_TYPE("(iuv)"), bytes, FALSE));
    g_variant_get(whole, "(iuv)", &message->code, &message->module, &message->value);
    return 0;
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
