/* Forecasts from simulated recordings, held against really running the changed program. */
#include "tests/unit/forecast/subject.h"

/* At two speedups, from one slice and from many. */
static void expect_candidate_true(struct program program)
{
    expect_true(program, FASTER(CANDIDATE, 0.2F));
    expect_true(program, FASTER(CANDIDATE, 0.5F));
    program.slice_ns = program.job ? 0 : 200L * MS;
    program.length_ns = 2 * (program.length_ns ?: 2 * SECOND);
    expect_true(program, FASTER(CANDIDATE, 0.5F));
}

#define CRITICAL                                                                                             \
    THREADS(1, WORK(CANDIDATE, 2000), BARRIER(2), DONE), THREADS(1, WORK(OTHER, 1400), BARRIER(2))

static const struct program critical = {.roles = {CRITICAL}};
static const struct program off_path = {.roles = {THREADS(1, WORK(CANDIDATE, 1400), BARRIER(2), DONE),
                                                  THREADS(1, WORK(OTHER, 2000), BARRIER(2))}};
static const struct program crowded = {.roles = {THREADS(6, WORK(CANDIDATE, 500), WORK(OTHER, 2000), DONE)}};
static const struct program pipeline = {.roles = {THREADS(1, WORK(CANDIDATE, 2000), TAKE(0), GIVE(1)),
                                                  THREADS(1, TAKE(1), GIVE(0), WORK(OTHER, 1300), DONE)},
                                        .tokens = {4}};
static const struct program locked = {
    .roles = {THREADS(2, WORK(OTHER, 1000), LOCK(0), WORK(CANDIDATE, 3000), GIVE(0), DONE)},
    .tokens = {1},
    .calls = {[LOCKING] = WAIT_LOCK}};
static const struct program io_pool = {
    .roles = {THREADS(8, WORK(CANDIDATE, 100), WORK(OTHER, 50), DISK(THE_WAIT, 1000), DONE)}};
static const struct program event_loop = {
    .roles = {THREADS(1, SERVE(0), WORK(CANDIDATE, 60), WORK(OTHER, 60), REPLY, DONE),
              PEERS(4, WORK(OTHER, 30), SEND(0), AWAIT)},
    .calls = {[IDLING] = WAIT_POLL},
    .length_ns = SECOND / 2};

Test(code, on_the_critical_path)
{
    expect_candidate_true(critical);
}

/* The rounds are so short that it matters who has to be woken, and with the change that is either. */
Test(code, at_a_barrier_whose_sides_become_even)
{
    struct program program =
        PROGRAM(THREADS(1, WORK(CANDIDATE, 100), BARRIER(2), DONE), THREADS(1, WORK(OTHER, 76), BARRIER(2)));
    program.length_ns = SECOND / 2;
    memset(program.calls, WAIT_BARRIER, sizeof(program.calls));
    expect_true(program, FASTER(CANDIDATE, 0.2F));
}

Test(code, off_the_critical_path)
{
    expect_candidate_true(off_path);
}

Test(code, with_more_threads_than_cpus)
{
    expect_candidate_true(crowded);
}

Test(code, before_a_queue)
{
    expect_candidate_true(pipeline);
}

Test(code, under_a_lock)
{
    expect_candidate_true(locked);
}

Test(code, in_a_pool_that_sleeps_for_io)
{
    expect_candidate_true(io_pool);
}

Test(code, in_an_event_loop)
{
    expect_candidate_true(event_loop);
}

Test(code, in_a_pool_of_servers)
{
    expect_candidate_true(PROGRAM(THREADS(3, SERVE(0), WORK(CANDIDATE, 200), WORK(OTHER, 200), REPLY, DONE),
                                  PEERS(8, WORK(OTHER, 40), SEND(0), AWAIT)));
}

Test(code, beside_a_sleeper)
{
    expect_candidate_true(PROGRAM(THREADS(1, WORK(CANDIDATE, 2000), BARRIER(2), DONE),
                                  THREADS(1, NAP(THE_WAIT, 1400), BARRIER(2))));
}

Test(code, beside_housekeepers_that_take_the_workers_lock)
{
    struct program program = locked;
    program.roles[1] = (struct role)THREADS(2, TICK(100000), LOCK(0), WORK(CHORE, 200), GIVE(0));
    program.roles[2] = (struct role)THREADS(10, NAP(DOZING, 20000), WORK(CHORE, 5));
    expect_candidate_true(program);
}

Test(code, beside_a_housekeeper_that_the_workers_wake)
{
    expect_candidate_true(PROGRAM(THREADS(1, WORK(CANDIDATE, 2000), BARRIER(2), DONE),
                                  THREADS(1, WORK(OTHER, 1400), BARRIER(2), EVERY(50), GIVE(0)),
                                  THREADS(1, TAKE_WITHIN(0, 30000), WORK(CHORE, 100))));
}

Test(code, that_feeds_a_pool_whose_idle_threads_time_out)
{
    expect_candidate_true(PROGRAM(THREADS(1, WORK(CANDIDATE, 1000), WORK(CHORE, 500), GIVE(0)),
                                  THREADS(12, TAKE_WITHIN(0, 5000), WORK(OTHER, 400), DONE)));
}

Test(code, beside_a_busy_outsider_that_is_met_once)
{
    struct program program = PROGRAM(CRITICAL, PEERS(1, WORK(OTHER, 1000), EVERY(1100), GIVE(0)),
                                     THREADS(1, TAKE(0), WORK(CHORE, 100)));
    program.cpus = 4;
    expect_candidate_true(program);
}

Test(code, in_short_lived_threads)
{
    expect_candidate_true(PROGRAM(THREADS(1, SPAWN(1), WORK(OTHER, 1400), TAKE(0), DONE),
                                  THREADS(0, WORK(CANDIDATE, 2000), GIVE(0), EXIT)));
}

Test(code, in_a_thread_for_each_request)
{
    expect_candidate_true(PROGRAM(THREADS(1, WORK(CANDIDATE, 1000), WORK(CHORE, 500), SPAWN(1)),
                                  THREADS(0, WORK(OTHER, 400), DONE, EXIT)));
}

Test(code, in_each_phase_of_a_job)
{
    struct program job = PROGRAM(THREADS(1, SPAWN(2), WORK(CHORE, 30000), SPAWN(1), SPAWN(1), TAKE(0),
                                         TAKE(0), WORK(CANDIDATE, 40000), EXIT),
                                 THREADS(0, WORK(OTHER, 4000), BARRIER(2), TIMES(200), GIVE(0), EXIT),
                                 THREADS(0, NAP(DOZING, 50000), WORK(DOZING, 10)));
    job.job = true;
    for (uint32_t path = CANDIDATE; path <= CHORE; path++)
        expect_true(job, FASTER(path, 0.9F));
}

static void insert_pause(struct slice *slice, uint8_t before_type)
{
    guint i = slice->events->len / 2;
    while (g_array_index(slice->events, struct event, i).type != before_type)
        i++;
    /* A thread that sleeps through it was stopped. */
    for (guint stop = i; before_type == EVENT_ALARM || before_type == EVENT_RUN; stop--) {
        if (g_array_index(slice->events, struct event, stop).type == EVENT_STOP) {
            g_array_index(slice->events, struct event, stop).detail = STOP_FROZEN;
            break;
        }
    }
    for (; i < slice->events->len; i++)
        g_array_index(slice->events, struct event, i).time_ns += 3 * SECOND;
    slice->end_ns += 3 * SECOND;
}

Test(code, is_not_decided_by_a_pause_of_seconds)
{
    const uint8_t types[] = {EVENT_SAMPLE, EVENT_STOP, EVENT_ALARM, EVENT_RUN};
    for (size_t i = 0; i < G_N_ELEMENTS(types); i++) {
        SUBJECT subject = subject_of(PROGRAM(THREADS(1, WORK(CANDIDATE, 2000), DISK(THE_WAIT, 1000), DONE)));
        insert_pause(&g_array_index(subject.recording->slices, struct slice, 0), types[i]);
        subject_renew(&subject);
        struct answer answer;
        forecast_ask(subject.forecast, &FASTER(CANDIDATE, 0.5F), &answer);
        expect_near("code", answer.gain, 3, 2, 1);
        forecast_ask(subject.forecast, &SHORTER(THE_WAIT, 0.5F), &answer);
        expect_near("wait", answer.gain, 3, 2.5, 1);
        cr_expect_float_eq(subject.graph->script.facts.paused_ns, 3 * SECOND, 2 * MS);
    }
}

Test(waits, two_long_stalls_in_a_call_are_no_pause)
{
    struct program program = PROGRAM(
        THREADS(1, WORK(CANDIDATE, 2000), DISK(CHORE, 300), DONE, EVERY(1300), NAP(THE_WAIT, 2000000)));
    program.calls[THE_WAIT] = WAIT_SLEEP;
    program.length_ns = 10100L * MS;
    SUBJECT subject = subject_of(program);
    cr_expect_float_eq(subject_gain(&subject, SHORTER(THE_WAIT, 0.5F)).gain, 20, 1);
    cr_expect_float_eq(subject_gain(&subject, FASTER(CANDIDATE, 0.5F)).gain, 26, 1);
}

Test(code, beside_a_background_thread_that_is_fed_and_never_keeps_up)
{
    struct program program = PROGRAM(THREADS(1, WORK(CANDIDATE, 2000), DONE, EVERY(50), GIVE(0)),
                                     THREADS(1, TAKE(0), WORK(CHORE, 105000)));
    expect_true(program, FASTER(CHORE, 0.5F));
    SUBJECT subject = subject_of(program);
    cr_expect_float_eq(subject_gain(&subject, FASTER(CANDIDATE, 0.5F)).gain, 50, 1);
}

Test(code, beside_a_follower_that_may_not_need_to_keep_up)
{
    SUBJECT subject = subject_of(
        PROGRAM(THREADS(1, WORK(CANDIDATE, 2000), DONE, GIVE(0)), THREADS(1, TAKE(0), WORK(CHORE, 1400))));
    struct estimate gain = subject_gain(&subject, FASTER(CANDIDATE, 0.5F));
    cr_expect(gain.low < 30 && gain.high > 50, "%.1f to %.1f", gain.low, gain.high);
}

Test(code, that_a_timer_thread_stops)
{
    struct program program = {.roles = {THREADS(1, LOCK(0), WORK(CANDIDATE, 300), GIVE(0), DONE),
                                        THREADS(1, NAP(DOZING, 8000), LOCK(0), WORK(CHORE, 2000), GIVE(0))},
                              .tokens = {1}};
    for (int named = 0; named <= 1; named++) {
        program.calls[LOCKING] = named ? WAIT_LOCK : WAIT_THREAD;
        SUBJECT subject = subject_of(program);
        for (uint32_t path = CANDIDATE; path <= CHORE; path += CHORE - CANDIDATE)
            cr_expect_float_eq(subject_gain(&subject, FASTER(path, 0.5F)).gain,
                               subject_real_gain(&subject, FASTER(path, 0.5F)), MOST_ERROR);
    }
}

Test(code, in_either_of_two_threads_that_may_be_the_work)
{
    SUBJECT subject = subject_of(PROGRAM(THREADS(1, WORK(CANDIDATE, 2000)), THREADS(1, WORK(OTHER, 2000))));
    g_array_index(subject.recording->points, struct recorded_point, 0).uncounted = true;
    subject_renew(&subject);
    struct estimate gain = subject_gain(&subject, FASTER(CANDIDATE, 0.5F));
    cr_expect(gain.low < 0 && gain.high > 50 && gain.high < 55, "%.1f to %.1f", gain.low, gain.high);
}

/* The gains of the two differ only if their threads are told apart, although they have one name. */
Test(code, in_threads_of_one_name_at_one_place)
{
    SUBJECT subject = subject_of(PROGRAM(THREADS(1, WORK(CANDIDATE, 400), BARRIER(2), DONE),
                                         THREADS(1, WORK(OTHER, 300), BARRIER(2))));
    GArray *events = g_array_index(subject.recording->slices, struct slice, 0).events;
    for (guint i = 0; i < events->len; i++)
        g_array_index(events, struct event, i).place = g_array_index(events, struct event, i).place != 0;
    subject_renew(&subject);
    cr_expect_float_eq(subject_gain(&subject, FASTER(OTHER, 0.5F)).gain, 0, 1);
}

Test(code, beside_long_sleeps_that_are_a_habit)
{
    struct program program = PROGRAM(THREADS(1, WORK(CANDIDATE, 100000), NAP(THE_WAIT, 300000), DONE));
    program.length_ns = 30 * SECOND;
    expect_true(program, FASTER(CANDIDATE, 0.5F));
}

#define SERVICE(us) PEERS(1, SERVE(1), WORK(THE_WAIT, 100), NAP(THE_WAIT, us), REPLY)

Test(waits, naps_and_replies_get_shorter)
{
    const struct program programs[] = {
        PROGRAM(THREADS(4, WORK(OTHER, 150), DISK(THE_WAIT, 1000), DONE)),
        PROGRAM(THREADS(1, WORK(OTHER, 2000), NAP(THE_WAIT, 3000), DONE)),
        PROGRAM(THREADS(1, WORK(OTHER, 2000), SEND(1), AWAIT, DONE), SERVICE(3000)),
        PROGRAM(THREADS(1, SEND(1), AWAIT, BARRIER(2), DONE), THREADS(1, WORK(OTHER, 2500), BARRIER(2)),
                SERVICE(4000)),
        PROGRAM(THREADS(1, SEND(1), AWAIT, BARRIER(2), DONE), THREADS(1, WORK(OTHER, 5000), BARRIER(2)),
                SERVICE(3000)),
        PROGRAM(THREADS(3, WORK(OTHER, 300), SEND(1), AWAIT, DONE), SERVICE(1000)),
        {.roles = {THREADS(4, WORK(OTHER, 500), LOCK(0), SEND(1), AWAIT, GIVE(0), DONE), SERVICE(2000)},
         .tokens = {1}},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(programs); i++) {
        expect_true(programs[i], SHORTER(THE_WAIT, 0.2F));
        expect_true(programs[i], SHORTER(THE_WAIT, 0.5F));
    }
}

Test(cpus, more_of_them_may_cost_an_interrupt_for_each_wake_up)
{
    SUBJECT subject =
        subject_of((struct program){.roles = {THREADS(2, TAKE(0), WORK(OTHER, 50), GIVE(1)),
                                              THREADS(2, TAKE(1), WORK(OTHER, 50), DONE, GIVE(0))},
                                    .tokens = {2},
                                    .cpus = 1,
                                    .length_ns = SECOND / 4});
    struct estimate cheap = subject_gain(&subject, (struct question){.cpus = 2});
    g_array_index(subject.recording->slices, struct slice, 0).costs.sample_ns = 20 * US;
    subject_renew(&subject);
    struct estimate dear = subject_gain(&subject, (struct question){.cpus = 2});
    cr_expect_float_eq(dear.high, cheap.high, 3);
    cr_expect_lt(dear.low, cheap.low - 8, "%.1f and %.1f", dear.low, cheap.low);
}

Test(waits, a_timer_stays_as_late_as_it_was_unless_nobody_sleeps)
{
    SUBJECT subject = subject_of(PROGRAM(THREADS(1, WORK(OTHER, 1000), NAP(THE_WAIT, 1000), DONE)));
    GArray *events = g_array_index(subject.recording->slices, struct slice, 0).events;
    for (guint i = 0; i < events->len; i++)
        if (g_array_index(events, struct event, i).type == EVENT_ALARM)
            g_array_index(events, struct event, i).object = 400 * US;
    subject_renew(&subject);
    cr_expect_float_eq(subject_gain(&subject, SHORTER(THE_WAIT, 0.5F)).gain, 15, 1);
    cr_expect_float_eq(subject_gain(&subject, SHORTER(THE_WAIT, 1)).gain, 50, 1);
}

Test(waits, a_disk_may_slow_the_code_between_its_requests)
{
    SUBJECT disk = subject_of(PROGRAM(THREADS(1, WORK(OTHER, 1000), DISK(THE_WAIT, 1000), DONE)));
    SUBJECT timer = subject_of(PROGRAM(THREADS(1, WORK(OTHER, 1000), NAP(THE_WAIT, 1000), DONE)));
    cr_expect_gt(subject_gain(&disk, SHORTER(THE_WAIT, 1)).high, 65);
    cr_expect_lt(subject_gain(&timer, SHORTER(THE_WAIT, 1)).high, 55);
}

Test(waits, a_lock_that_nobody_waits_for)
{
    SUBJECT subject = subject_of(locked);
    struct answer answer;
    forecast_ask(subject.forecast, &SHORTER(LOCKING, 1), &answer);
    struct program unlocked = subject.program;
    unlocked.tokens[0] = 2;
    expect_near("lock", answer.gain, simulate(&subject.program, &(struct question){0}, SEED).unit_ns,
                simulate(&unlocked, &(struct question){0}, SEED).unit_ns, MOST_ERROR);
    cr_expect_float_eq(subject.graph->script.stacks.rows[LOCKING].waited_ns, 1300 * MS, 50 * MS);
}

Test(waits, a_lock_whose_waits_time_out_and_begin_again)
{
    struct program program = locked;
    program.roles[0].ops[1].ns = 300L * US;
    SUBJECT retrying = subject_of(program);
    SUBJECT patient = subject_of(locked);
    struct answer found, wanted;
    forecast_ask(retrying.forecast, &SHORTER(LOCKING, 0.5F), &found);
    forecast_ask(patient.forecast, &SHORTER(LOCKING, 0.5F), &wanted);
    cr_expect_float_eq(found.gain.gain, wanted.gain.gain, MOST_ERROR);
    cr_expect_gt(retrying.graph->script.stacks.rows[LOCKING].waited_ns, 1200 * MS);
}

Test(waits, facts_tell_what_ended_them_and_who_is_idle)
{
    struct program program =
        PROGRAM(THREADS(1, SERVE(0), DISK(CHORE, 500), SEND(1), AWAIT, REPLY, DONE), SERVICE(1000),
                PEERS(1, WORK(OTHER, 400), SEND(0), AWAIT), THREADS(1, NAP(DOZING, 50000), WORK(OTHER, 10)));
    program.calls[IDLING] = WAIT_ACCEPTED;
    program.calls[THE_WAIT] = WAIT_CONNECTED;
    SUBJECT subject = subject_of(program);
    const struct stack_facts *waits = subject.graph->script.stacks.rows;
    cr_expect(!waits[IDLING].waits && !waits[DOZING].waits);
    cr_expect_float_eq(waits[CHORE].waited_ns / waits[CHORE].waits, 500 * US, 10 * US);
    cr_expect_float_eq(waits[THE_WAIT].for_peers_ns / waits[THE_WAIT].waits, 1100 * US, 20 * US);

    SUBJECT starved = subject_of(pipeline);
    cr_expect_eq(starved.graph->script.stacks.rows[IDLING].waits, 0);
}

Test(waits, that_were_recorded_without_a_stack_take_that_of_their_place)
{
    SUBJECT subject = subject_of(io_pool);
    double all = subject.graph->script.stacks.rows[THE_WAIT].waits;
    GArray *events = g_array_index(subject.recording->slices, struct slice, 0).events;
    for (guint i = 0; i < events->len; i++)
        if (g_array_index(events, struct event, i).type == EVENT_STOP && i % 50 != 49)
            g_array_index(events, struct event, i).object = 0;
    subject_renew(&subject);
    cr_expect_eq(subject.graph->script.stacks.rows[THE_WAIT].waits, all);
}

Test(cpus, more_and_fewer)
{
    const struct program *programs[] = {&critical, &pipeline, &locked, &crowded};
    for (size_t i = 0; i < G_N_ELEMENTS(programs); i++) {
        struct program program = *programs[i];
        program.cpus = 1;
        expect_true(program, (struct question){.cpus = 2});
    }
    expect_true(crowded, (struct question){.cpus = 16});
    expect_true(crowded, (struct question){.cpus = 1});
}

Test(cpus, under_a_quota_all_cpu_time_counts_and_more_cpus_do_not)
{
    struct program program = off_path;
    program.quota = 0.5;
    program.length_ns = 4 * SECOND;
    expect_true(program, FASTER(CANDIDATE, 0.5F));
    expect_true(program, (struct question){.unthrottled = true});
    expect_true(program, (struct question){.cpus = 4});
    SUBJECT subject = subject_of(program);
    cr_expect_gt(subject.graph->script.facts.throttled, 0.6);
    cr_expect_lt(subject.graph->script.facts.misplaced, 0.05);
}
