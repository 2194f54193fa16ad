#include "model/trials/ledger.h"
#include "model/trials/budget.h"

#include <criterion/criterion.h>
#include <signal.h>

/* The design's table, written out again. */
static const char *const always[] = {
    "pthread_join",         "pthread_mutex_lock",    "pthread_spin_lock",
    "pthread_cond_wait",    "pthread_rwlock_rdlock", "pthread_rwlock_wrlock",
    "pthread_barrier_wait", "omp_set_lock",          "GOMP_critical_name_start",
    "GOMP_critical_start",  "__kmpc_critical",       NULL};
static const char *const on_success[] = {"pthread_tryjoin_np",
                                         "pthread_timedjoin_np",
                                         "pthread_clockjoin_np",
                                         "pthread_cond_timedwait",
                                         "pthread_cond_clockwait",
                                         "pthread_rwlock_timedrdlock",
                                         "pthread_rwlock_timedwrlock",
                                         "pthread_rwlock_clockrdlock",
                                         "pthread_rwlock_clockwrlock",
                                         "pthread_rwlock_tryrdlock",
                                         "pthread_rwlock_trywrlock",
                                         "pthread_mutex_trylock",
                                         "pthread_mutex_timedlock",
                                         "pthread_mutex_clocklock",
                                         "pthread_spin_trylock",
                                         "sem_wait",
                                         "sem_trywait",
                                         "sem_timedwait",
                                         "sem_clockwait",
                                         NULL};
static const char *const releasing[] = {"pthread_mutex_unlock",
                                        "pthread_spin_unlock",
                                        "pthread_rwlock_unlock",
                                        "pthread_cond_signal",
                                        "pthread_cond_broadcast",
                                        "sem_post",
                                        "omp_unset_lock",
                                        "GOMP_critical_name_end",
                                        "GOMP_critical_end",
                                        "__kmpc_end_critical",
                                        NULL};
static const struct {
    const char *name;
    int success, failure;
} signal_waits[] = {{"sigwait", 0, EINVAL},
                    {"sigwaitinfo", SIGUSR1, -1},
                    {"sigtimedwait", SIGUSR1, -1},
                    {"sigsuspend", -1, 0}};

#define CREDIT_NS 400

static uint32_t row_of(const char *name)
{
    uint32_t row = 0;
    while (row < call_count && !g_str_equal(calls[row].name, name))
        row++;
    cr_assert_lt(row, call_count, "%s is not in the table", name);
    return row;
}

/* It waited 1000 ns for a releaser that was CREDIT_NS ahead. */
static struct call_record waited(const char *name, int result)
{
    return (struct call_record){.call = row_of(name),
                                .site = 1,
                                .object = 2,
                                .facts = {.entry_ns = 1000,
                                          .return_ns = 2000,
                                          .base = 100,
                                          .paid = 100,
                                          .source = 100 + CREDIT_NS,
                                          .released_ns = 1900,
                                          .released_inside = true,
                                          .result = result}};
}

static int64_t credit_of(struct call_record record)
{
    return call_credit(&calls[record.call].rule, &record.facts);
}

Test(ledger, every_row_with_success_failure_and_time_out)
{
    const int failures[] = {EBUSY, ETIMEDOUT, -1};
    size_t rows = G_N_ELEMENTS(signal_waits);
    for (const char *const *name = always; *name; name++, rows++) {
        cr_expect_eq(credit_of(waited(*name, 0)), CREDIT_NS, "%s", *name);
        for (size_t i = 0; i < G_N_ELEMENTS(failures); i++)
            cr_expect_eq(credit_of(waited(*name, failures[i])), CREDIT_NS, "%s", *name);
    }
    for (const char *const *name = on_success; *name; name++, rows++) {
        cr_expect_eq(credit_of(waited(*name, 0)), CREDIT_NS, "%s", *name);
        for (size_t i = 0; i < G_N_ELEMENTS(failures); i++)
            cr_expect_eq(credit_of(waited(*name, failures[i])), 0, "%s", *name);
    }
    for (const char *const *name = releasing; *name; name++, rows++)
        cr_expect(calls[row_of(*name)].rule.releases && credit_of(waited(*name, 0)) == 0, "%s", *name);
    cr_expect_eq(rows, call_count);
}

Test(ledger, a_signal_earns_only_from_inside_the_target)
{
    for (size_t i = 0; i < G_N_ELEMENTS(signal_waits); i++) {
        struct call_record record = waited(signal_waits[i].name, signal_waits[i].success);
        cr_expect_eq(credit_of(record), CREDIT_NS, "%s", signal_waits[i].name);
        record.facts.released_inside = false;
        cr_expect_eq(credit_of(record), 0, "%s", signal_waits[i].name);
        /* sigsuspend has only one way to return. */
        if (signal_waits[i].failure)
            cr_expect_eq(credit_of(waited(signal_waits[i].name, signal_waits[i].failure)), 0, "%s",
                         signal_waits[i].name);
    }
}

Test(ledger, a_release_before_the_call_earns_nothing)
{
    struct call_record record = waited("pthread_mutex_lock", 0);
    record.facts.released_ns = record.facts.entry_ns;
    cr_assert_eq(credit_of(record), 0);
}

Test(ledger, credit_is_at_most_the_wait_and_may_be_negative)
{
    struct call_record record = waited("pthread_spin_lock", 0);
    record.facts.source = 99999;
    cr_assert_eq(credit_of(record), 1000);
    record.facts.source = 70;
    cr_assert_eq(credit_of(record), -30);
}

Test(ledger, a_call_that_slept_has_had_its_wake_edge_and_gets_no_call_edge)
{
    struct call_record record = waited("pthread_cond_timedwait", 0);
    record.facts.slept = true;
    cr_assert_eq(credit_of(record), 0);
}

Test(ledger, the_table_of_waits_is_bounded_and_loses_no_call)
{
    struct ledger ledger;
    ledger_init(&ledger);
    struct call_record record = waited("pthread_mutex_lock", 0);
    record.credit_ns = CREDIT_NS;
    for (record.object = 1; record.object <= 3 * LEDGER_MAX_WAITS; record.object++)
        ledger_enter(&ledger, &record);
    cr_expect_eq(g_hash_table_size(ledger.waits), LEDGER_MAX_WAITS + 1);
    const struct wait *many =
        g_hash_table_lookup(ledger.waits, &(struct wait){.call = record.call, .site = record.site});
    cr_expect(many->count == 2 * LEDGER_MAX_WAITS && many->wait_ns == 2000 * LEDGER_MAX_WAITS);
    cr_expect_eq(many->credit_ns, 2 * CREDIT_NS * LEDGER_MAX_WAITS);
    ledger_clear(&ledger);
}

/* The families dropped within a minute, at these probes a second of 1 us each. */
static unsigned dropped(double max_slowdown_pct, uint64_t mutex, uint64_t barrier, uint64_t spin)
{
    struct budget budget = {.max_slowdown_pct = max_slowdown_pct};
    unsigned drop = 0;
    for (int tenth = 0; tenth < 600; tenth++) {
        uint64_t hits[CALLS_MAX] = {0};
        hits[row_of("pthread_mutex_lock")] = drop & 1U << FAMILY_MUTEX ? 0 : mutex / 10;
        hits[row_of("pthread_barrier_wait")] = drop & 1U << FAMILY_BARRIER ? 0 : barrier / 10;
        hits[row_of("pthread_spin_lock")] = drop & 1U << FAMILY_SPIN ? 0 : spin / 10;
        drop |= budget_spend(&budget, hits, 1000, NS_PER_S / 10);
    }
    return drop;
}

Test(budget, drops_only_what_is_too_hot)
{
    cr_expect_eq(dropped(100, 2000, 2000, 40000), 0);
    cr_expect_eq(dropped(100, 10000000, 2000, 0), 1U << FAMILY_MUTEX);
    cr_expect_eq(dropped(100, 3000, 4000, 0), 1U << FAMILY_BARRIER);
    cr_expect_eq(dropped(100, 0, 100, 90000), 1U << FAMILY_SPIN);
}

Test(budget, shrinks_with_the_bound_on_slowdown)
{
    cr_expect_eq(dropped(20, 0, 0, 40000), 0);
    cr_expect_eq(dropped(3, 0, 0, 40000), 1U << FAMILY_SPIN);
    cr_expect_eq(dropped(3, 500, 0, 7000), 0);
}
