/* From made-up recordings with sleeps, whose gains follow from arithmetic, to what the reports say. */
#include "analysis/comparison.h"
#include "analysis/leaders.h"
#include "analysis/subjects.h"
#include "base/json.h"
#include "profile/events.h"
#include "profile/waiters.h"
#include "render/page/explore.h"
#include "tests/unit/report/support.h"

#include <sys/mman.h>
#include <unistd.h>

#define ROUNDS 200

/* Innermost first. A name that begins with - is a library's, and "a>b" is a inlined into b. */
static char *waiter_of(const char *names)
{
    g_auto(GStrv) parts = g_strsplit(names, " ", -1);
    g_autoptr(GPtrArray) frames = g_ptr_array_new_with_free_func(g_free);
    for (char **part = parts; *part; part++) {
        char *outer = strchr(*part, '>');
        if (outer)
            *outer++ = '\0';
        struct profile_frame frame = {
            .function = *part + (**part == '-'), .outer = outer, .in_scope = **part != '-'};
        g_ptr_array_add(frames, g_memdup2(&frame, sizeof(frame)));
    }
    struct waiter waiter = waiter_find(frames);
    return g_strconcat(waiter.function ?: "nobody", waiter.locks ? " locks" : "", NULL);
}

Test(waits, are_named_by_the_nearest_function_that_says_something)
{
    static const char *const cases[][2] = {
        {"-read fetch_row serve main", "fetch_row"},
        {"-nanosleep sleep_us>back_off main", "back_off"},
        {"-fdatasync app+0x1200 -[unknown] save_page main", "save_page"},
        {"-libc.so.6+0x85d20 -pthread_mutex_lock add_item", "add_item locks"},
        {"-libc.so.6+0x85d20 SemaphoreLock LWLockAcquire FlushLog", "FlushLog locks"},
        {"-syscall std::sys::sync::mutex::futex::Mutex::lock_contended app::put", "app::put locks"},
        {"-__pthread_mutex_cond_lock -pthread_cond_wait take_job", "take_job"},
        {"-sem_wait lock_manager", "lock_manager"},
        {"-read do_read read_all main", "read_all"},
        {"-read main -__libc_start_main", "main"},
        {"-read -_IO_file_underflow -fgets app+0x10 -__libc_start_main", "fgets"},
        {"-read читать main", "читать"},
        {"-[unknown] app+0x10", "nobody"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *found = waiter_of(cases[i][0]);
        cr_expect_str_eq(found, cases[i][1]);
    }
}

enum path {
    WORK = 1,
    FLUSH,
    LOCK,
    NEXT_REQUEST
};

struct story {
    GArray *events;
    int64_t end_us;
};

static void add(struct story *story, int64_t time_us, enum event_type type, unsigned thread, unsigned object,
                unsigned detail)
{
    unsigned place = type == EVENT_STOP                             ? object
                     : type == EVENT_WAKE || type == EVENT_PROGRESS ? 10 + type
                                                                    : 0;
    g_array_append_val(story->events,
                       ((struct event){time_us * NS_PER_US, thread, object, place, type, .detail = detail}));
    story->end_us = MAX(story->end_us, time_us);
}

static void work(struct story *story, unsigned thread, int64_t from_us, int64_t length_us)
{
    for (int64_t at = 50; at < length_us; at += 100)
        add(story, from_us + at, EVENT_SAMPLE, thread, WORK, 0);
}

static void nap(struct story *story, unsigned thread, enum path path, int64_t from_us, int64_t length_us)
{
    add(story, from_us, EVENT_STOP, thread, path, STOP_ASLEEP);
    add(story, from_us + length_us, EVENT_ALARM, thread, 0, ALARM_DEVICE);
    add(story, from_us + length_us, EVENT_RUN, thread, 0, 1);
}

/* One thread works for 1000 us, and then sleeps. */
static struct story alone(enum path path, int64_t nap_us, bool at_random)
{
    struct story story = {g_array_new(false, false, sizeof(struct event)), 0};
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int round = 0; round < ROUNDS; round++) {
        int64_t start_us = story.end_us;
        work(&story, 1, start_us, 1000);
        add(&story, start_us + 1000, EVENT_PROGRESS, 1, 0, 0);
        nap(&story, 1, path, start_us + 1000,
            at_random ? 1 + (int64_t)(-log(g_rand_double(random)) * (double)nap_us) : nap_us);
    }
    return story;
}

/* A request comes every 10 ms, and takes about 1. */
static struct story paced(void)
{
    struct story story = {g_array_new(false, false, sizeof(struct event)), 0};
    for (int round = 0; round < ROUNDS; round++) {
        int64_t start_us = story.end_us, work_us = 800 + round * round % 5 * 100;
        work(&story, 1, start_us, work_us);
        add(&story, start_us + work_us, EVENT_PROGRESS, 1, 0, 0);
        nap(&story, 1, NEXT_REQUEST, start_us + work_us, 10000 - work_us);
    }
    return story;
}

/* Two threads take turns. Under the lock each works for 1000 us and flushes for 3000. */
static struct story in_turn(void)
{
    struct story story = {g_array_new(false, false, sizeof(struct event)), 0};
    for (unsigned round = 0; round < ROUNDS; round++) {
        unsigned holder = 1 + round % 2, other = 3 - holder;
        int64_t start_us = story.end_us;
        add(&story, start_us + 1, EVENT_STOP, other, LOCK, STOP_ASLEEP);
        work(&story, holder, start_us, 1000);
        nap(&story, holder, FLUSH, start_us + 1000, 3000);
        add(&story, start_us + 4000, EVENT_PROGRESS, holder, 0, 0);
        add(&story, start_us + 4000, EVENT_WAKE, holder, other, 0);
        add(&story, start_us + 4000, EVENT_RUN, other, 0, 1);
    }
    return story;
}

/* One thread always wants a CPU, and gets it for a quarter of the time. */
static struct story throttled(void)
{
    struct story story = {g_array_new(false, false, sizeof(struct event)), 0};
    for (int round = 0; round < ROUNDS; round++) {
        int64_t start_us = story.end_us;
        work(&story, 1, start_us, 1000);
        add(&story, start_us + 1000, EVENT_PROGRESS, 1, 0, 0);
        add(&story, start_us + 1000, EVENT_STOP, 1, 0, STOP_PREEMPTED);
        add(&story, start_us + 4000, EVENT_RUN, 1, 0, 1);
    }
    return story;
}

/* Takes the story. */
static char *text_of(struct story story, const char *slice_keys)
{
    g_autoptr(GArray) events = story.events;
    g_autofree char *packed = events_encode((struct event *)(void *)events->data, events->len, 0);
    char *text = g_strdup_printf(
        "{'type':'header','format':'causald-profile','version':1,'options':{'mode':'function'}}\n"
        "{'type':'point','id':0,'name':'done','kind':'throughput'}\n"
        "{'type':'recording','cpus':2,'points':[{'id':0,'counter':0}]}\n"
        "{'type':'threads','first':1,'threads':[[1,true,'one'],[1,true,'one']]}\n"
        "{'type':'location','id':1,'name':'compute','kind':'function'}\n"
        "{'type':'frame','id':1,'function':'compute','in_scope':true}\n"
        "{'type':'frame','id':2,'function':'flush_log','file':'src/log.c','line':7,'in_scope':true}\n"
        "{'type':'frame','id':3,'function':'commit','in_scope':true}\n"
        "{'type':'frame','id':4,'function':'next_request','in_scope':true}\n"
        "{'type':'frame','id':5,'function':'pthread_mutex_lock'}\n"
        "{'type':'path','id':1,'frames':[1,3],'locations':[1]}\n"
        "{'type':'path','id':2,'frames':[2,3],'locations':[],'call':%d,'syscall':'fsync','awaited':'the file "
        "log'}\n"
        "{'type':'path','id':3,'frames':[5,3],'locations':[],'call':%d,'syscall':'futex','variable':'log_"
        "lock'}\n"
        "{'type':'path','id':4,'frames':[4],'locations':[],'call':%d,'syscall':'read','awaited':'a client'}\n"
        "{'type':'slice','use':'replayed','probed':true,'continues':false,'start_ns':0,'end_ns':%ld,"
        "'event_ns':0,'sample_ns':0,'trap_ns':[0,0,0],'count':%u,'events':'%s'%s}\n"
        "{'type':'recorded','whole':false}\n{'type':'end','state':'finished'}\n",
        WAIT_FILE, WAIT_THREAD, WAIT_ACCEPTED, (long)(story.end_us * NS_PER_US), events->len, packed,
        slice_keys);
    return g_strdelimit(text, "'", '"');
}

static void expect_in_page(const char *text, const char *words)
{
    g_autofree char *page = rendered(text, render_text);
    g_autoptr(GRegex) spaces = g_regex_new("\\s+", 0, 0, NULL);
    g_autofree char *line = g_regex_replace_literal(spaces, page, -1, 0, " ", 0, NULL);
    cr_expect(strstr(line, words), "no '%s' in\n%s", words, page);
}

static const json_t *row_with(const json_t *rows, const char *key, const char *text)
{
    for (size_t i = 0; i < json_array_size(rows); i++)
        if (g_str_equal(json_string_value(at(json_array_get(rows, i), key)), text))
            return json_array_get(rows, i);
    cr_assert_fail("no row has the %s %s", key, text);
    return NULL;
}

Test(waits, are_on_the_limiting_path_and_in_the_flame_graph)
{
    g_autofree char *text = text_of(in_turn(), "");
    auto_profile profile = profile_new();
    cr_assert_eq(read_bytes(profile, text, strlen(text), &(struct error){0}), 0);
    auto_analysis analysis = analysis_new(profile);
    json_auto_t *page = render_document(analysis);
    explore_add(page, analysis);
    const json_t *results = at(page, "results");
    expect_near(row_with(results, "location", "compute"), "why.trace.otherData.path_share", 25, 1);
    expect_near(row_with(results, "location", "wait:flush_log"), "why.trace.otherData.path_share", 75, 1);
    /* The path is with the holder meanwhile. */
    expect_near(row_with(results, "location", "wait:commit"), "why.trace.otherData.path_share", 100, 1);
    expect_near(row_with(at(page, "flame"), "name", "wait:flush_log"), "points.0.gain", 37.5, 1);
    expect_near(row_with(at(page, "flame"), "name", "wait:flush_log"), "points.0.share", 0, 0);
    expect_near(row_with(at(page, "flame"), "name", "compute"), "points.0.gain", 12.5, 1);
}

Test(waits, rank_with_code_and_say_what_for)
{
    g_autofree char *text = text_of(alone(FLUSH, 3000, false), "");
    json_auto_t *report = report_of(text);
    cr_assert_eq(json_array_size(at(report, "results")), 2);
    expect_text(report, "results.0.location", "wait:flush_log");
    expect_text(report, "results.0.location_kind", "wait");
    expect_near(report, "results.0.ranked_by.gain", 37.5, 1);
    expect_near(report, "results.0.wait.per_second", 250, 5);
    expect_near(report, "results.1.ranked_by.gain", 12.5, 1);
    expect_near(report, "results.1.cpu_saved.gain", 50, 2);
    expect_near(report, "progress.0.twice_the_cpus.gain", 0, 0.5);
    expect_in_page(text, "wait:flush_log waits for the file log, in fsync");
    expect_in_page(text, "for 3 ms each, at log.c:7.");
    expect_in_page(text, "Twice the CPUs, 4 for 2, would bring no certain gain");
}

Test(waits, are_never_given_to_trials)
{
    g_autofree char *text = text_of(alone(FLUSH, 3000, false), "");
    auto_profile profile = profile_new();
    json_auto_t *found = NULL;
    cr_assert_eq(read_bytes(profile, text, strlen(text), &(struct error){0}), 0);
    cr_assert_eq(leaders_make(profile, &found, &(struct error){0}), 0);
    cr_expect(json_array_size(at(found, "leaders")) == 1 && number_at(found, "leaders.0.id") == 1);
}

Test(waits, for_work_are_no_finding_and_make_the_load_open)
{
    g_autofree char *text = text_of(paced(), "");
    json_auto_t *report = report_of(text);
    cr_assert_eq(json_array_size(at(report, "results")), 1);
    expect_text(report, "results.0.location", "compute");
    cr_expect(json_is_true(at(report, "progress.0.open_load")));
    expect_in_page(text, "The load sets the throughput");
    expect_in_page(text, "Making compute 50% faster would save 50% of the CPU time.");

    auto_profile profile = profile_new();
    auto_json found = NULL;
    cr_assert_eq(read_bytes(profile, text, strlen(text), &(struct error){0}), 0);
    cr_assert_eq(leaders_make(profile, &found, &(struct error){0}), 0);
    cr_expect(json_is_true(at(found, "open_load")), "trials must not follow");
}

/* Without its messages, they may be arrivals or a client that thinks. */
Test(waits, for_work_at_random_times_leave_the_load_in_doubt)
{
    g_autofree char *text = text_of(alone(NEXT_REQUEST, 9000, true), "");
    json_auto_t *report = report_of(text);
    cr_expect_leq(number_at(report, "results.0.ranked_by.low"), 0);
    cr_expect_geq(number_at(report, "results.0.ranked_by.high"), 5);
    cr_expect(warning_in(report, "unclear-load"));
}

static bool warns_when_named(enum path path, const char *name)
{
    g_autofree char *text = text_of(alone(path, 9000, true), "");
    auto_profile profile = profile_new();
    cr_assert_eq(read_bytes(profile, text, strlen(text), &(struct error){0}), 0);
    auto_forecaster forecaster = forecaster_new(profile);
    struct subject *subject;
    cr_assert_eq(subjects_find(forecaster, name, &subject, &(struct error){0}), 0);
    subject_free(subject);
    for (guint i = 0; i < profile->warnings.rows->len; i++)
        if (g_str_equal(((struct profile_warning *)profile->warnings.rows->pdata[i])->code, "idle-wait"))
            return true;
    return false;
}

Test(waits, whatif_says_that_one_for_work_cannot_be_shorter)
{
    cr_expect(warns_when_named(NEXT_REQUEST, "wait:next_request"));
    cr_expect_not(warns_when_named(FLUSH, "wait:flush_log"));
}

Test(waits, a_lock_has_a_name_holders_and_a_gain)
{
    g_autofree char *text = text_of(in_turn(), "");
    json_auto_t *report = report_of(text);
    cr_assert_eq(json_array_size(at(report, "locks")), 1);
    expect_text(report, "locks.0.variable", "log_lock");
    expect_text(report, "locks.0.waiters.0.location", "commit");
    expect_text(report, "locks.0.holders.0.location", "wait:flush_log");
    expect_near(report, "locks.0.holders.0.share", 75, 2);
    expect_text(report, "locks.0.holders.1.location", "compute");
    expect_near(report, "locks.0.gain", 50, 2);
}

Test(waits, those_of_trials_follow_the_locks_and_repeat_none)
{
    g_autofree char *recorded = text_of(in_turn(), "");
    g_autofree char *text = g_strconcat(
        recorded,
        "{\"type\":\"wait\",\"call\":\"pthread_mutex_lock\",\"site\":\"commit\",\"object\":\"log_lock\","
        "\"count\":9,\"wait_ns\":3000000000,\"credit_ns\":0}\n"
        "{\"type\":\"wait\",\"call\":\"sem_wait\",\"site\":\"take\",\"object\":\"items\","
        "\"count\":7,\"wait_ns\":2400000000,\"credit_ns\":0}\n",
        NULL);
    json_auto_t *report = report_of(text);
    expect_text(report, "waits.0.object", "log_lock");
    cr_assert_eq(json_array_size(at(report, "locks")), 2);
    cr_expect(json_is_null(at(report, "locks.1.gain")));
    expect_text(report, "locks.1.label", "items");
    expect_text(report, "locks.1.remark",
                "is waited for in sem_wait by take: 7 calls took 2.4 s during trials.");
}

Test(waits, a_quota_is_the_headline)
{
    g_autofree char *text =
        text_of(throttled(), ",'throttled_ns':600000000,'cgroup':'/app','quota_cpus':0.25");
    json_auto_t *report = report_of(text);
    expect_near(report, "progress.0.quota.gain", 75, 2);
    expect_text(report, "results.1.location", PROFILE_QUOTA);
    expect_near(report, "results.1.ranked_by.gain", 37.5, 2);
    cr_expect(
        g_str_has_prefix(json_string_value(at(report, "progress.0.answer")), "The target is throttled"));
    expect_in_page(text, "0.25 CPU, in the cgroup /app");
}

Test(waits, diff_judges_a_shorter_one)
{
    struct profile *profiles[2];
    struct analysis *analyses[2];
    for (int i = 0; i < 2; i++) {
        g_autofree char *text = text_of(alone(FLUSH, i ? 1200 : 3000, false), "");
        profiles[i] = profile_new();
        cr_assert_eq(read_bytes(profiles[i], text, strlen(text), &(struct error){0}), 0);
        analyses[i] = analysis_new(profiles[i]);
    }
    g_autoptr(comparisons_t) comparisons = comparisons_new(analyses[0], analyses[1], NULL);
    const struct comparison *comparison = comparisons->points->pdata[0];
    cr_assert(comparison->changed);
    cr_expect_str_eq(comparison->changed->location->name, "wait:flush_log");
    cr_expect_float_eq(comparison->changed->speedup, 60, 1);
    cr_expect_eq(comparison->outcome, OUTCOME_CAME_TRUE);
    for (int i = 0; i < 2; i++) {
        analysis_free(analyses[i]);
        profile_free(profiles[i]);
    }
}
