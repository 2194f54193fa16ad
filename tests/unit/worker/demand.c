#include "daemon/worker/recorder/demand.h"
#include "base/base.h"

#include <criterion/criterion.h>

static struct demand demand;
static int64_t now_us;

static void begin(void)
{
    demand_init(&demand);
    demand_slice_opens(&demand, 0);
}

static void end(void)
{
    demand_clear(&demand);
}

TestSuite(demand, .init = begin, .fini = end);

static void note(enum event_type type, uint32_t socket, uint32_t label)
{
    demand_note(&demand, &(struct event){now_us * NS_PER_US, 1, socket, .type = type}, label, false);
}

static void serve(unsigned count, uint32_t label, int64_t took_us)
{
    for (unsigned i = 0; i < count; i++) {
        note(EVENT_ARRIVAL, 1, 0);
        note(EVENT_RECEIVE, 1, label);
        now_us += took_us;
        note(EVENT_SENT, 1, 0);
        note(EVENT_SENT, 1, 0);
    }
}

Test(demand, counts_each_request_once)
{
    serve(2999, 1, 10);
    cr_expect_eq(demand_supply(&demand), SUPPLY_SHORT);
    serve(1, 1, 10);
    cr_expect_eq(demand_supply(&demand), SUPPLY_ENOUGH);
    serve(7000, 1, 10);
    cr_expect_eq(demand_supply(&demand), SUPPLY_PLENTY);
}

Test(demand, waits_for_a_rare_endpoint_only_if_it_takes_much_of_the_time)
{
    serve(4000, 1, 10);
    serve(5, 2, 10);
    cr_expect_eq(demand_supply(&demand), SUPPLY_ENOUGH);
    serve(20, 3, 1000);
    cr_expect_eq(demand_supply(&demand), SUPPLY_SHORT);
    serve(80, 3, 1000);
    cr_expect_eq(demand_supply(&demand), SUPPLY_ENOUGH);
}

Test(demand, takes_requests_that_queued_before_the_slice_or_outlast_it_for_cut)
{
    note(EVENT_ARRIVAL, 2, 0);
    note(EVENT_RECEIVE, 2, 1);
    serve(4000, 1, 10);
    note(EVENT_RECEIVE, 3, 1);
    note(EVENT_SENT, 3, 0);
    demand_slice_closes(&demand, now_us * NS_PER_US);
    cr_expect_float_eq(demand.stretch, 2.0 / 3 / 0.05, 0.01);
    cr_expect_eq(demand_supply(&demand), SUPPLY_SHORT);
}
