/* Writes the wire format of Protocol Buffers. A message is a GString of its fields. */
#pragma once

#include <glib.h>
#include <stdint.h>

void protobuf_number(GString *message, unsigned field, uint64_t value);
void protobuf_fixed64(GString *message, unsigned field, uint64_t value);

/* A string or a message. Frees `inner`. */
void protobuf_bytes(GString *message, unsigned field, GString *inner);

/* A new message of two numbers. */
GString *protobuf_pair(unsigned field, uint64_t value, unsigned other_field, uint64_t other_value);
