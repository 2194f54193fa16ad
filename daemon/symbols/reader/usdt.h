/* The static probes in a binary's .note.stapsdt. */
#pragma once

#include "daemon/symbols/reader/binary.h"

/* struct usdt */
GArray *usdt_read(const struct binary *binary);
