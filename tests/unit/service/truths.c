/* Holds the answers about a simulated service against really changing it. */
#include "model/replay/answering.h"
#include "model/replay/tunables.h"
#include "model/service/traffic.h"
#include "tests/unit/service/shop.h"

#include <criterion/criterion.h>

// clang-format off
#define WORK(path, us) {ACT_WORK, path, us}
#define NAP(us) {ACT_NAP, NAPPING, us}
#define LOCK {ACT_LOCK, 0, 0}
#define UNLOCK {ACT_UNLOCK, 0, 0}
#define COMMIT {ACT_COMMIT, NAPPING, 2000}
#define COMMITS {{WORK(OTHER, 200), COMMIT, WORK(OTHER, 40)}, {WORK(CANDIDATE, 800), COMMIT, WORK(OTHER, 40)}}
#define CALL {ACT_CALL, 0, 0}
#define PLAIN {{WORK(OTHER, 400)}, {WORK(CANDIDATE, 1600), WORK(OTHER, 400)}}
#define FRONT {{WORK(OTHER, 400)}, {WORK(OTHER, 200), CALL, WORK(OTHER, 100), CALL, WORK(OTHER, 100)}}
#define BACK {STYLE_CONNECTIONS, 0, 1, {{{0}}, {WORK(CANDIDATE, 1200)}}}
// clang-format on

struct study {
    struct shop shop;
    struct shop_figures before;
    struct recording *recordings[2];
    struct site sites[2];
    uint32_t count; /* of those that are recorded */
    struct written_traffic written;
    struct answering *answering;
};

static void study_clear(struct study *study)
{
    answering_free(study->answering);
    written_traffic_clear(&study->written);
    for (uint32_t i = 0; i < 2; i++) {
        graph_free((struct graph *)study->sites[i].graph);
        site_clear(&study->sites[i]);
        recording_free(study->recordings[i]);
    }
}

#define STUDY(name, hosts, ...)                                                                              \
    __attribute__((cleanup(study_clear))) struct study name = {.shop = {__VA_ARGS__}, .count = (hosts)};     \
    study_begins(&(name))

static void study_begins(struct study *study)
{
    static const uint32_t labels[] = {0, 1, 2};
    study->before = shop_run(&study->shop, study->recordings);
    for (uint32_t i = 0; i < study->count; i++)
        study->sites[i] =
            (struct site){graph_new(study->recordings[i]), labels, i * (PATHS - 1), .quota = INFINITY};
    sites_join(study->sites, study->count);
    const struct visits *visits = &study->sites[0].graph->visits;
    auto_free uint32_t *endpoints = zeroed(uint32_t, visits->asks.count);
    for (uint32_t i = 0; i < visits->asks.count; i++)
        endpoints[i] = visits->asks.rows[i].label - 1;
    traffic_write(study->sites, study->count, 0, (uint32_t *[]){endpoints, NULL}, SHOP_ENDPOINTS, false,
                  &study->written);
    study->answering = answering_new(&study->written.traffic);
    cr_expect_float_eq(answering_fidelity(study->answering), 1, 0.1, "fidelity %.2f",
                       answering_fidelity(study->answering));
}

static struct traffic_answer ask(const struct study *study, enum path path, struct traffic_question question,
                                 struct answer *answers)
{
    float running[2 * PATHS] = {0}, waiting[2 * PATHS] = {0};
    for (int host = 0; path && host < 2; host++)
        (path > OTHER ? waiting : running)[host * (PATHS - 1) + path - 1] = 0.5F;
    question.running = running;
    question.waiting = waiting;
    return answering_ask(study->answering, &question, answers);
}

/* As factors, since a latency may also grow several times. */
static void expect_latencies(const struct study *study, const struct shop *changed,
                             const struct answer *answers)
{
    struct shop_figures after = shop_run(changed, NULL);
    for (int i = 0; i < SHOP_ENDPOINTS; i++) {
        double mean = after.mean_ns[i] / study->before.mean_ns[i],
               tail = after.p99_ns[i] / study->before.p99_ns[i];
        cr_expect_float_eq(1 - answers[i].gain.gain / 100, mean, mean > 1.1 ? 0.15 * mean : 0.04,
                           "endpoint %d: the mean gains %.1f for a real %.1f", i, answers[i].gain.gain,
                           100 * (1 - mean));
        cr_expect_float_eq(1 - answers[i].p99.gain / 100, tail, tail > 1.1 ? 0.25 * tail : 0.1,
                           "endpoint %d: p99 gains %.1f for a real %.1f", i, answers[i].p99.gain,
                           100 * (1 - tail));
    }
}

/* The question is of `path`, and what really becomes faster is `real`. */
static void expect_gains(const struct study *study, enum path path, enum path real)
{
    struct answer answers[SHOP_ENDPOINTS];
    struct shop changed = study->shop;
    changed.saved[real] = 0.5F;
    ask(study, path, (struct traffic_question){0}, answers);
    expect_latencies(study, &changed, answers);
}

static void expect_more_load(const struct study *study)
{
    struct answer answers[SHOP_ENDPOINTS];
    struct shop changed = study->shop;
    changed.load = 1.4;
    ask(study, 0, (struct traffic_question){.load = 1.4}, answers);
    expect_latencies(study, &changed, answers);
}

/* A request for each endpoint takes so long of what saturates. Returns where the replay's limit is from. */
static struct origin expect_capacity(const struct study *study, double first_us, double second_us)
{
    const double *count = study->before.count;
    double per_second = 1e6 * (count[0] + count[1]) / (count[0] * first_us + count[1] * second_us);
    struct headroom_facts headroom = answering_headroom(study->answering);
    double told = headroom.load * study->written.per_second;
    cr_expect_float_eq(told, per_second, 0.03 * per_second, "a capacity of %.0f for %.0f", told, per_second);
    cr_expect(headroom.low < headroom.load && headroom.load < headroom.high);
    return study->written.origins.rows[headroom.limit];
}

Test(service, an_event_loop_gains_for_the_endpoint_that_queues_too)
{
    STUDY(study, 1, {{STYLE_LOOP, 1, 2, PLAIN}}, .per_second = 600);
    expect_gains(&study, CANDIDATE, CANDIDATE);
    expect_more_load(&study);
    cr_expect_eq(expect_capacity(&study, 400, 2000).pool, 0);
    struct answer answers[SHOP_ENDPOINTS];
    cr_expect_float_eq(ask(&study, CANDIDATE, (struct traffic_question){0}, answers).capacity.gain, 25, 2);
    cr_expect(ask(&study, 0, (struct traffic_question){.load = 2.3}, answers).overloaded);
    cr_expect(isnan(answers[0].gain.gain));
}

Test(service, the_recorded_load_changes_nothing_also_where_clients_wait_for_their_answers)
{
    STUDY(study, 1, {{STYLE_LOOP, 1, 2, PLAIN}}, .per_second = 600);
    answering_free(study.answering);
    study.written.traffic.clients = 16;
    study.answering = answering_new(&study.written.traffic);
    struct answer answers[SHOP_ENDPOINTS];
    ask(&study, 0, (struct traffic_question){.load = 1}, answers);
    cr_expect_float_eq(answers[0].gain.gain, 0, 0.01);
    ask(&study, 0, (struct traffic_question){.load = 1.3}, answers);
    cr_expect_lt(answers[0].gain.gain, 0);
}

Test(service, a_thread_for_each_connection_is_limited_by_the_cpus)
{
    STUDY(study, 1, {{STYLE_CONNECTIONS, 0, 2, PLAIN}}, .per_second = 1200);
    expect_gains(&study, CANDIDATE, CANDIDATE);
    expect_more_load(&study);
    struct origin limit = expect_capacity(&study, 200, 1000);
    cr_expect(limit.pool == NONE && limit.lock == NONE);
}

Test(service, a_request_is_followed_into_a_pool_that_can_be_resized)
{
    STUDY(study, 1, {{STYLE_DISPATCHER, 2, 8, {{WORK(OTHER, 400)}, {WORK(CANDIDATE, 800), NAP(1200)}}}},
          .per_second = 1400);
    expect_gains(&study, CANDIDATE, CANDIDATE);
    expect_gains(&study, NAPPING, NAPPING);
    uint32_t threads[2] = {0}, workers = expect_capacity(&study, 200, 1000).pool;
    cr_assert_eq(study.written.traffic.resources.count, 2);
    cr_assert_eq(study.written.traffic.resources.rows[workers].holders, 2);
    struct shop changed = study.shop;
    threads[workers] = changed.tiers[0].threads = 4;
    struct answer answers[SHOP_ENDPOINTS];
    cr_expect_float_eq(ask(&study, 0, (struct traffic_question){.threads = threads}, answers).capacity.gain,
                       50, 2);
    expect_latencies(&study, &changed, answers);
}

Test(service, a_request_waits_for_the_thread_that_has_its_connection)
{
    STUDY(study, 1, {{STYLE_BOUND, 2, 4, PLAIN}}, .per_second = 1200);
    expect_gains(&study, CANDIDATE, CANDIDATE);
    cr_expect_eq(expect_capacity(&study, 200, 1000).pool, 0);
}

#define LOCKED                                                                                               \
    {                                                                                                        \
        {WORK(OTHER, 400)},                                                                                  \
        {                                                                                                    \
            WORK(OTHER, 1000), LOCK, WORK(CANDIDATE, 1000), NAP(1000), UNLOCK, WORK(OTHER, 400)              \
        }                                                                                                    \
    }

Test(service, a_lock_is_held_by_those_that_never_waited_too)
{
    STUDY(study, 1, {{STYLE_CONNECTIONS, 0, 4, LOCKED}}, .per_second = 1000);
    expect_gains(&study, CANDIDATE, CANDIDATE);
    expect_gains(&study, OTHER, OTHER);
    expect_gains(&study, NAPPING, NAPPING);
    cr_expect_eq(expect_capacity(&study, 0, 2000).lock, 0);
}

Test(service, a_lock_that_is_seldom_waited_for_limits_a_higher_load)
{
    STUDY(study, 1, {{STYLE_CONNECTIONS, 0, 4, LOCKED}}, .per_second = 120);
    cr_expect_eq(expect_capacity(&study, 0, 2000).lock, 0);
}

Test(service, a_lock_around_all_code_leaves_one_cpu)
{
    STUDY(study, 1,
          {{STYLE_WORKERS,
            4,
            4,
            {{LOCK, WORK(OTHER, 400), UNLOCK},
             {LOCK, WORK(CANDIDATE, 1000), UNLOCK, NAP(2000), LOCK, WORK(OTHER, 1000), UNLOCK}}}},
          .per_second = 600);
    expect_gains(&study, CANDIDATE, CANDIDATE);
    cr_expect_eq(expect_capacity(&study, 400, 2000).lock, 0);
}

Test(service, a_worker_is_held_during_its_calls_to_another_host)
{
    STUDY(study, 2, {{STYLE_WORKERS, 1, 2, FRONT}, BACK}, .per_second = 500);
    expect_gains(&study, CANDIDATE, CANDIDATE);
    expect_gains(&study, CALLING, CANDIDATE);
    struct origin limit = expect_capacity(&study, 400, 2840);
    cr_expect(limit.site == 0 && limit.pool == 0);
}

Test(service, an_event_loop_is_not_and_the_other_host_saturates)
{
    STUDY(study, 2, {{STYLE_LOOP, 1, 2, FRONT}, BACK}, .per_second = 800);
    expect_gains(&study, CANDIDATE, CANDIDATE);
    expect_more_load(&study);
    cr_expect_eq(expect_capacity(&study, 0, 2400).site, 1);
    for (uint32_t i = 0; i < study.sites[1].graph->visits.visits.count; i++)
        cr_assert_not(study.sites[1].enters[i]);
}

Test(service, hosts_join_though_no_slices_coincide)
{
    STUDY(study, 2, {{STYLE_WORKERS, 1, 2, FRONT}, BACK}, .per_second = 500, .alternates = true);
    cr_assert_eq(study.sites[1].group, 0);
    expect_gains(&study, CANDIDATE, CANDIDATE);
}

Test(service, a_tier_that_is_not_recorded_is_a_wait_of_its_caller)
{
    STUDY(study, 1, {{STYLE_LOOP, 1, 2, FRONT}, {STYLE_CONNECTIONS, 0, 8, {{{0}}, {NAP(3000)}}}},
          .per_second = 1000);
    expect_gains(&study, CALLING, NAPPING);
    expect_capacity(&study, 400, 400);
}

Test(service, pipelined_requests_are_each_counted)
{
    STUDY(study, 1, {{STYLE_LOOP, 1, 1, PLAIN}}, .per_second = 300, .batch = 16);
    double count = 0;
    table_foreach(ask, &study.sites[0].graph->visits.asks)
        count += ask->count;
    cr_expect_float_eq(count, 16 * (study.before.count[0] + study.before.count[1]), 0.5);
}

Test(service, more_threads_share_each_flush_at_a_higher_load)
{
    STUDY(study, 1, {{STYLE_CONNECTIONS, 0, 1, COMMITS}}, .per_second = 1000);
    expect_gains(&study, NAPPING, NAPPING);
    expect_gains(&study, CANDIDATE, CANDIDATE);
    expect_more_load(&study);
    cr_expect_eq(expect_capacity(&study, 240, 840).pool, NONE);
}

Test(service, a_loop_flushes_once_for_all_that_a_round_has_read)
{
    STUDY(study, 1, {{STYLE_LOOP, 1, 1, COMMITS}}, .per_second = 1000);
    expect_gains(&study, NAPPING, NAPPING);
    expect_gains(&study, CANDIDATE, CANDIDATE);
    expect_more_load(&study);
    expect_capacity(&study, 240 + 2000.0 / SATURATING_CLIENTS, 840 + 2000.0 / SATURATING_CLIENTS);
}

Test(service, a_nap_under_a_lock_is_no_batch_though_most_wait_for_it)
{
    STUDY(study, 1, {{STYLE_CONNECTIONS, 0, 4, {{LOCK, WORK(OTHER, 40), UNLOCK}, {LOCK, NAP(3000), UNLOCK}}}},
          .per_second = 1000);
    cr_expect_eq(study.sites[0].graph->visits.batches.count, 0);
}

Test(service, a_loop_that_never_idles_has_warm_caches)
{
    STUDY(study, 1, {{STYLE_LOOP, 1, 2, PLAIN}}, .per_second = 700, .cold = 0.3);
    expect_capacity(&study, 400, 2000);
}
