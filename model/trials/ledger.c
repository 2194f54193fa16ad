#include "model/trials/ledger.h"

#include <string.h>

static guint wait_hash(gconstpointer key)
{
    const struct wait *wait = key;
    return (guint)((wait->site * 31 + wait->object) * 31 + wait->pid + wait->call);
}

static gboolean wait_equal(gconstpointer a, gconstpointer b)
{
    return memcmp(a, b, offsetof(struct wait, count)) == 0;
}

void ledger_init(struct ledger *ledger)
{
    *ledger = (struct ledger){.waits = g_hash_table_new_full(wait_hash, wait_equal, g_free, NULL)};
}

void ledger_clear(struct ledger *ledger)
{
    g_clear_pointer(&ledger->waits, g_hash_table_unref);
}

static struct wait *wait_of(struct ledger *ledger, const struct call_record *record)
{
    struct wait key = {.pid = record->head.pid, .call = record->call, .site = record->site};
    /* A joined thread is gone, and its address says nothing. */
    key.object = calls[record->call].family == FAMILY_JOIN ? 0 : record->object;
    struct wait *wait = g_hash_table_lookup(ledger->waits, &key);
    if (!wait && g_hash_table_size(ledger->waits) >= LEDGER_MAX_WAITS) {
        key.object = 0;
        wait = g_hash_table_lookup(ledger->waits, &key);
    }
    if (!wait) {
        wait = g_memdup2(&key, sizeof(key));
        g_hash_table_add(ledger->waits, wait);
    }
    return wait;
}

void ledger_enter(struct ledger *ledger, const struct call_record *record)
{
    g_assert(record->call < call_count);
    struct wait *wait = wait_of(ledger, record);
    wait->count++;
    wait->wait_ns += record->facts.return_ns - record->facts.entry_ns;
    wait->credit_ns += record->credit_ns;
}
