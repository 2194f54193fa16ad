#pragma once

#include "tests/unit/protocols/traffic.h"

#include <criterion/criterion.h>

/* Every test has these, fresh. */
extern struct message_reader *reader;
extern struct traffic *traffic;
void set_up(void);
void tear_down(void);

#define BYTES(text) view_of((text), sizeof(text) - 1)
#define ASK(text) traffic_add(traffic, 1, false, BYTES(text))
#define REPLY(text) traffic_add(traffic, 1, true, BYTES(text))

/* One of tests/fuzz/seeds/protocols. */
struct traffic *stock(const char *name);

/* These read the traffic so far. Free what they return. The requests, with "~" before an opaque label, and
 * "|" between those with different labels: "GET /a x3|~GET /b". */
char *requests(void);
/* For each chunk, the last of its parts: R, m, D or c, or "." for none. */
char *meanings(void);

#define EXPECT(function, expected)                                                                           \
    do {                                                                                                     \
        g_autofree char *got = function();                                                                   \
        cr_expect_str_eq(got, expected, "line %d: %s", __LINE__, got);                                       \
    } while (0)
