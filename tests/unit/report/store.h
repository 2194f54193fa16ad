/* A made-up recording of a store in three tiers, each one thread: proxy, app and db. Times are those of the
 * app.
 *
 *   POST /checkout, 50 a second   1 ms in validate, then the query at views.py:21 for 4 ms in heap_scan
 *   GET /catalog, 50 a second     ten queries at views.py:40 of 0.2 ms each, then 1 ms for 10.0.0.9:443
 *   GET /report, 1 a second       8 ms in render, while a checkout queues behind it
 */
#pragma once

#include "tests/unit/report/support.h"

/* Without `with_db`, that tier is not recorded. */
char *store_profile(bool with_db);

/* Zeroed, it is the same store. */
struct store_change {
    int query_us;         /* added to the checkout's query */
    int round_us;         /* added to the 20 ms from one checkout to the next */
    unsigned reports;     /* so many more in 50 rounds */
    unsigned first_count; /* of the requests in each of the first round's messages, which have 100 bytes */
    bool without_report;
    bool reports_outlast; /* each round is a slice of its own, in which a report gets no answer */
    int reports_ms;       /* unless after so long */
};

char *store_profile_after(struct store_change change);
