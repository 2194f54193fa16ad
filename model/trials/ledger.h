/* The table of waits: the time and the credit of probed calls, by where they wait and for what. */
#pragma once

#include "base/base.h"
#include "causald/records.h"
#include "model/trials/calls.h"

struct wait {
    uint32_t pid, call;
    uint64_t site, object; /* object 0: none, or many */
    uint64_t count;
    int64_t wait_ns, credit_ns;
};

struct ledger {
    GHashTable *waits; /* a set of struct wait, which the owner may empty */
};

void ledger_init(struct ledger *ledger);
void ledger_clear(struct ledger *ledger);

void ledger_enter(struct ledger *ledger, const struct call_record *record);
