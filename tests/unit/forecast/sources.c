/* Forecasts of programs whose pace something outside them may set: clients, services and clocks. */
#include "tests/unit/forecast/subject.h"

static void expect_open(struct program program, bool open)
{
    program.length_ns = 8 * SECOND;
    expect_true(program, FASTER(CANDIDATE, 0.5F));
    SUBJECT subject = subject_of(program);
    cr_expect_eq(forecast_facts(subject.forecast)->open[0], open);
}

Test(loads, a_queue_shrinks_by_more_than_the_work)
{
    expect_open(
        (struct program){.roles = {THREADS(1, ARRIVAL(2000), BEGIN, GIVE(0)),
                                   THREADS(1, TAKE(0), WORK(CANDIDATE, 500), WORK(OTHER, 500), END, DONE)},
                         .calls = {[DOZING] = WAIT_DEADLINE},
                         .latency = true},
        true);
}

Test(loads, a_rare_path_makes_the_tail)
{
    expect_open((struct program){.roles = {THREADS(1, ARRIVAL(3000), BEGIN, GIVE(0)),
                                           THREADS(1, TAKE(0), WORK(OTHER, 500), END, DONE, EVERY(50),
                                                   TAKE(0), WORK(CANDIDATE, 6000), END, DONE)},
                                 .calls = {[DOZING] = WAIT_DEADLINE},
                                 .latency = true},
                true);
}

Test(loads, a_frame_waits_for_its_deadline)
{
    expect_open(PROGRAM(THREADS(1, WORK(CANDIDATE, 4000), DONE, TICK(10000))), true);
}

Test(loads, a_pause_is_no_deadline_even_if_the_call_names_one)
{
    expect_open((struct program){.roles = {THREADS(1, WORK(CANDIDATE, 4000), DONE, NAP(DOZING, 6000))},
                                 .calls = {[DOZING] = WAIT_DEADLINE}},
                false);
}

Test(loads, clients_with_a_schedule_set_the_rate_and_those_that_think_do_not)
{
    struct program program = {.roles = {THREADS(1, SERVE(0), WORK(CANDIDATE, 500), REPLY, DONE),
                                        PEERS(2, ARRIVAL(3000), SEND(0), AWAIT)},
                              .calls = {[IDLING] = WAIT_POLL}};
    expect_open(program, true);
    program.roles[1].ops[0] = (struct op)NAP(DOZING, 3000);
    expect_open(program, false);
}

#define SERVER THREADS(1, SERVE(0), WORK(CANDIDATE, 500), WORK(OTHER, 300), REPLY, DONE)

static struct program served(struct role clients)
{
    return (struct program){.roles = {SERVER, clients}, .calls = {[IDLING] = WAIT_POLL}, .cpus = 8};
}

Test(clients, on_another_host_that_keep_their_pace_get_no_more_throughput)
{
    expect_open(served((struct role)REMOTE(1, TICK(1000), SEND(0), AWAIT)), true);
    expect_open(served((struct role)REMOTE(40, ARRIVAL(40000), SEND(0), AWAIT)), true);
}

Test(clients, on_another_host_that_wait_for_their_replies_do)
{
    expect_open(served((struct role)REMOTE(1, NAP(DOZING, 200), SEND(0), AWAIT)), false);
    expect_open(served((struct role)REMOTE(16, NAP(DOZING, 200), SEND(0), AWAIT)), false);
}

Test(clients, that_think_for_random_times_are_no_open_load)
{
    const struct role clients[] = {REMOTE(1, THINK(1200), SEND(0), AWAIT),
                                   PEERS(1, THINK(1200), SEND(0), AWAIT),
                                   REMOTE(3, THINK(2000), SEND(0), AWAIT)};
    for (size_t i = 0; i < G_N_ELEMENTS(clients); i++) {
        struct program program = served(clients[i]);
        program.length_ns = 8 * SECOND;
        SUBJECT subject = subject_of(program);
        struct estimate gain = subject_gain(&subject, FASTER(CANDIDATE, 0.5F));
        double real = subject_real_gain(&subject, FASTER(CANDIDATE, 0.5F));
        cr_expect(gain.low < real && real < gain.high && gain.gain > real / 2,
                  "case %zu: %.1f (%.1f to %.1f) for %.1f", i, gain.gain, gain.low, gain.high, real);
    }
}

Test(clients, that_are_often_behind_their_schedule_are_no_closed_load)
{
    for (int gap_us = 1000; gap_us <= 1300; gap_us += 150) {
        SUBJECT subject = subject_of(served((struct role)REMOTE(1, ARRIVAL(gap_us), SEND(0), AWAIT)));
        cr_expect_lt(subject_gain(&subject, FASTER(CANDIDATE, 0.5F)).low, 1, "every %d us", gap_us);
    }
}

Test(clients, a_monitor_beside_a_load_sets_no_pace)
{
    for (int remote = 0; remote <= 1; remote++) {
        struct program program = served((struct role){4, {NAP(DOZING, 1), SEND(0), AWAIT}, true, true});
        if (!remote)
            program.roles[1] = (struct role)PEERS(4, WORK(OTHER, 30), SEND(0), AWAIT);
        program.roles[2] = (struct role)REMOTE(1, TICK(100000), SEND(0), AWAIT);
        expect_true(program, FASTER(CANDIDATE, 0.5F));
    }
}

Test(services, on_another_host_answer_as_long_after_the_request)
{
    struct program program = {.roles = {THREADS(2, WORK(CANDIDATE, 1000), SEND(1), AWAIT, DONE),
                                        REMOTE(2, SERVE(1), DISK(THE_WAIT, 2000), REPLY)},
                              .calls = {[THE_WAIT] = WAIT_CONNECTED},
                              .cpus = 8};
    expect_true(program, FASTER(CANDIDATE, 0.5F));
    expect_true(program, SHORTER(THE_WAIT, 0.5F));
}

Test(clocks, a_frame_that_misses_its_tick_may_make_it)
{
    struct program program = {.roles = {THREADS(1, WORK(CANDIDATE, 10000), DONE, VSYNC(8000))},
                              .calls = {[DOZING] = WAIT_DEADLINE}};
    SUBJECT subject = subject_of(program);
    struct estimate gain = subject_gain(&subject, FASTER(CANDIDATE, 0.5F));
    cr_expect_not(forecast_facts(subject.forecast)->open[0]);
    cr_expect(gain.low < 0 && gain.high > 50, "%.1f to %.1f", gain.low, gain.high);
}

Test(requests, that_are_always_in_flight_are_paired_by_their_keys)
{
    struct program program = {.roles = {THREADS(1, TAKE(1), BEGIN, GIVE(0)),
                                        THREADS(1, TAKE(0), WORK(CANDIDATE, 2000), END, DONE, GIVE(1))},
                              .tokens = {0, 16},
                              .latency = true,
                              .keyed = true};
    SUBJECT subject = subject_of(program);
    cr_expect_float_eq(forecast_facts(subject.forecast)->unit_ns[1], 32 * MS, MS);
}

/* The first argument of END is a status here, which is mostly the same as BEGIN's by chance. */
Test(requests, are_paired_by_their_order_if_the_keys_do_not_fit)
{
    struct program program = {.roles = {THREADS(1, ARRIVAL(2000), BEGIN, GIVE(0)),
                                        THREADS(1, TAKE(0), WORK(CANDIDATE, 1000), END, DONE)},
                              .latency = true};
    SUBJECT subject = subject_of(program);
    double latency_ns = forecast_facts(subject.forecast)->unit_ns[1];
    GArray *events = g_array_index(subject.recording->slices, struct slice, 0).events;
    for (guint i = 0; i < events->len; i++) {
        struct event *event = &g_array_index(events, struct event, i);
        if (event->type == EVENT_PROGRESS && event->object)
            event->object += RECORDING_MAX_COUNTERS * (event->object == 2 && i % 10 == 0 ? 2 : 1);
    }
    subject_renew(&subject);
    cr_expect_eq(forecast_facts(subject.forecast)->unit_ns[1], latency_ns);
}

/* Each thread begins its next request at once, so BEGINs and ENDs alternate, and one key fits them all. */
Test(requests, are_paired_by_their_threads_if_all_have_one_key)
{
    SUBJECT subject = subject_of(
        (struct program){.roles = {THREADS(2, BEGIN, WORK(CANDIDATE, 2000), END, DONE)}, .latency = true});
    struct slice *slice = &g_array_index(subject.recording->slices, struct slice, 0);
    for (guint i = slice->events->len; i-- > 0;) {
        struct event *event = &g_array_index(slice->events, struct event, i);
        if (event->type == EVENT_PROGRESS && event->object)
            event->object += RECORDING_MAX_COUNTERS;
    }
    subject_renew(&subject);
    cr_expect_float_eq(forecast_facts(subject.forecast)->unit_ns[1], 2 * MS, 0.1 * MS);
}
