#include "render/export/protobuf.h"

#define WIRE_VARINT 0
#define WIRE_FIXED64 1
#define WIRE_BYTES 2

static void put_varint(GString *message, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        g_string_append_c(message, (char)(value | 0x80));
    g_string_append_c(message, (char)value);
}

void protobuf_number(GString *message, unsigned field, uint64_t value)
{
    put_varint(message, field << 3 | WIRE_VARINT);
    put_varint(message, value);
}

void protobuf_fixed64(GString *message, unsigned field, uint64_t value)
{
    put_varint(message, field << 3 | WIRE_FIXED64);
    g_string_append_len(message, (const char *)&(uint64_t){GUINT64_TO_LE(value)}, sizeof(value));
}

void protobuf_bytes(GString *message, unsigned field, GString *inner)
{
    put_varint(message, field << 3 | WIRE_BYTES);
    put_varint(message, inner->len);
    g_string_append_len(message, inner->str, (gssize)inner->len);
    g_string_free(inner, TRUE);
}

GString *protobuf_pair(unsigned field, uint64_t value, unsigned other_field, uint64_t other_value)
{
    GString *message = g_string_new(NULL);
    protobuf_number(message, field, value);
    protobuf_number(message, other_field, other_value);
    return message;
}
