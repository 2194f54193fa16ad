/* Builds are simulated twice: once for a recording, and once with a step halved, for the real gain. */
#include "analysis/subjects.h"
#include "base/json.h"
#include "profile/events.h"
#include "tests/unit/report/support.h"

#define MOST_RULES 16
#define TURN_NS 1000 /* that the dispatcher takes for anything */

struct rule {
    const char *program, *file;
    double ms;
    unsigned needs; /* a bit for each earlier rule */
    bool hides;     /* its command does not name what those made */
};

struct build {
    const char *dispatcher, *only;
    unsigned slots;
    struct rule rules[MOST_RULES + 1];
};

struct run {
    GArray *events;
    GString *threads, *commands;
    int64_t now_ns, ends_ns[MOST_RULES];
    uint32_t ids[MOST_RULES], thread_count;
    unsigned started, ended;
};

static void add(struct run *run, enum event_type type, uint32_t thread, uint32_t object, unsigned detail)
{
    g_array_append_val(run->events, ((struct event){run->now_ns, thread, object, 1, type, .detail = detail}));
}

static uint32_t start_thread(struct run *run, uint32_t creator, const char *name)
{
    uint32_t id = ++run->thread_count;
    g_string_append_printf(run->threads, ",[%u,true,'%s',%u]", g_str_hash(name) % 1000, name, id);
    add(run, EVENT_WAKE, creator, id, true);
    add(run, EVENT_RUN, id, 0, true);
    return id;
}

static void start_rule(struct run *run, const struct build *build, unsigned index)
{
    const struct rule *rule = &build->rules[index];
    run->now_ns += TURN_NS;
    uint32_t forked = start_thread(run, 1, build->dispatcher);
    run->now_ns += TURN_NS;
    run->ids[index] = start_thread(run, forked, rule->program);
    add(run, EVENT_STOP, forked, 0, STOP_DEAD);
    g_string_append_printf(
        run->commands, "{'type':'command','thread':%u,'program':'%s','files':[%s%s%s],'written_ns':[",
        run->ids[index], rule->program, rule->file ? "'" : "", rule->file ?: "", rule->file ? "'" : "");
    for (unsigned i = 0, count = 0; i < index && !rule->hides; i++)
        if (rule->needs >> i & 1)
            g_string_append_printf(run->commands, "%s%ld", count++ ? "," : "",
                                   run->ends_ns[i] - 20 * NS_PER_MS);
    g_string_append(run->commands, "]}\n");
    run->started |= 1U << index;
    run->ends_ns[index] = run->now_ns + (int64_t)(rule->ms * NS_PER_MS);
}

/* Returns whether any was running. */
static bool await_rule(struct run *run)
{
    unsigned running = run->started & ~run->ended, first = running ? __builtin_ctz(running) : 0;
    for (unsigned i = 0; i < MOST_RULES; i++)
        first = running >> i & 1 && run->ends_ns[i] < run->ends_ns[first] ? i : first;
    if (!running)
        return false;
    add(run, EVENT_STOP, 1, 0, STOP_ASLEEP);
    for (; run->now_ns + 100 * NS_PER_MS < run->ends_ns[first]; add(run, EVENT_SAMPLE, run->ids[first], 0, 0))
        run->now_ns += 100 * NS_PER_MS;
    run->now_ns = MAX(run->now_ns, run->ends_ns[first]);
    add(run, EVENT_WAKE, run->ids[first], 1, false);
    add(run, EVENT_STOP, run->ids[first], 0, STOP_DEAD);
    add(run, EVENT_RUN, 1, 0, true);
    run->ended |= 1U << first;
    return true;
}

static char *simulate(const struct build *build, double *length_ns)
{
    g_autoptr(GArray) events = g_array_new(false, false, sizeof(struct event));
    g_autoptr(GString) threads = g_string_new(NULL), commands = g_string_new(NULL);
    struct run run = {events, threads, commands, .thread_count = 1};
    add(&run, EVENT_PROBE, 1, 0, TRAP_NONE);
    do {
        for (unsigned i = 0; build->rules[i].program; i++)
            if (!(run.started >> i & 1) && !(build->rules[i].needs & ~run.ended) &&
                (unsigned)__builtin_popcount(run.started & ~run.ended) < build->slots)
                start_rule(&run, build, i);
    } while (await_rule(&run));
    add(&run, EVENT_STOP, 1, 0, STOP_DEAD);
    *length_ns = (double)run.now_ns;
    g_autofree char *packed = events_encode((struct event *)(void *)events->data, events->len, 0);
    return g_strdelimit(
        g_strdup_printf(
            "{'type':'header','format':'causald-profile','version':%d,'options':{'mode':'function','only':[%"
            "s]}}\n"
            "{'type':'point','id':0,'name':'work','kind':'throughput'}\n"
            "{'type':'recording','cpus':8,'points':[{'id':0,'counter':null}]}\n"
            "{'type':'threads','first':1,'threads':[[0,true,'%s',1]%s]}\n%s"
            "{'type':'slice','use':'replayed','probed':true,'start_ns':0,'end_ns':%ld,'event_ns':0,"
            "'sample_ns':0,'trap_ns':[0,0,0,0],'count':%u,'events':'%s'}\n"
            "{'type':'recorded','whole':true,'cpus':8}\n{'type':'end','state':'finished'}\n",
            PROFILE_VERSION, build->only ?: "", build->dispatcher, threads->str, commands->str, run.now_ns,
            events->len, packed),
        "'", '"');
}

static double real_gain(const struct build *build, unsigned index)
{
    struct build faster = *build;
    double before_ns, after_ns;
    faster.rules[index].ms /= 2;
    g_free(simulate(build, &before_ns));
    g_free(simulate(&faster, &after_ns));
    return 100 * (1 - after_ns / before_ns);
}

static struct estimate forecast(const struct build *build, const char *location)
{
    g_autofree char *text = simulate(build, &(double){0});
    auto_profile profile = profile_new();
    struct error error;
    cr_assert_eq(read_bytes(profile, text, strlen(text), &error), 0);
    auto_forecaster forecaster = forecaster_new(profile);
    struct subject *subject;
    cr_assert_eq(subjects_find(forecaster, location, &subject, &error), 0, "%s", error.text);
    struct inquiry inquiry = {.changes = &(struct faster){subject, 50}, .count = 1};
    forecaster_ask(forecaster, &inquiry, 1);
    subject_free(subject);
    g_autofree struct answer *answers = inquiry.answers;
    return answers[0].gain;
}

static json_t *report_of_build(const struct build *build)
{
    g_autofree char *text = simulate(build, &(double){0});
    return report_of(text);
}

static const struct build one_long_compile = {"make", .slots = 2,
                                              .rules = {{"cc1", "src/parser.c", .ms = 3000},
                                                        {"cc1", "src/a/main.c", .ms = 600},
                                                        {"cc1", "src/b/main.c", .ms = 700},
                                                        {"cc1", "src/lexer.c", .ms = 800},
                                                        {"ld", "program", 300, .needs = 0xf}}};

Test(jobs, lead_with_the_limiting_step_and_show_the_path)
{
    auto_json report = report_of_build(&one_long_compile);
    expect_text(report, "results.0.location", "process:cc1 parser.c");
    expect_near(report, "results.0.ranked_by.gain", real_gain(&one_long_compile, 0), 0.1);
    expect_text(report, "results.1.location", "process:ld");
    expect_text(report, "trees.0.location", "process:cc1");
    expect_text(report, "limiting_path.1.location", "process:cc1 parser.c");
    expect_near(report, "limiting_path.1.ns", 3e9, 1e6);
    expect_text(report, "limiting_path.2.location", "process:ld");
    g_autofree char *text = json_dumps(at(report, "results"), 0);
    cr_expect(strstr(text, "\"process:cc1 a/main.c\"") && strstr(text, "\"process:cc1 b/main.c\""));
}

Test(jobs, hand_a_slot_to_the_next_in_line)
{
    static const char *const files[] = {"0.c", "1.c", "2.c", "3.c", "4.c", "5.c", "6.c", "7.c", "8.c", "9.c"};
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (unsigned round = 0; round < 40; round++) {
        struct build build = {"make", .slots = 2 + round % 3,
                              .rules[10] = {"ld", "program", 200, 0x3ff, round & 1}};
        for (unsigned i = 0; i < G_N_ELEMENTS(files); i++)
            build.rules[i] =
                (struct rule){"cc1", files[i], .ms = 100 * exp(g_rand_double_range(random, 0, 3))};
        g_autofree char *step = g_strconcat("process:cc1 ", files[round % 10], NULL);
        cr_expect_float_eq(forecast(&build, step).gain, real_gain(&build, round % 10), 0.1, "round %u",
                           round);
    }
}

Test(jobs, wait_for_the_files_that_they_name_and_not_for_others)
{
    struct build build = {"make", .slots = 2,
                          .rules = {{"bison", "parser.y", .ms = 2000},
                                    {"cc1", "a.c", .ms = 1500},
                                    {"cc1", "parser.c", 2000, .needs = 1}}};
    cr_expect_float_eq(forecast(&build, "process:cc1 a.c").gain, 0, 0.1);
    build.rules[1].ms = 900;
    cr_expect_float_eq(forecast(&build, "process:bison").gain, real_gain(&build, 0), 0.1);
}

Test(jobs, cover_chains_that_no_file_shows)
{
    struct build build = {"make", .slots = 2,
                          .rules = {{"a", .ms = 1000},
                                    {"b", .ms = 1300},
                                    {"c", .ms = 1000, 1, true},
                                    {"d", .ms = 1300, 2, true},
                                    {"e", .ms = 1000, 4, true},
                                    {"f", .ms = 1300, 8, true}}};
    for (unsigned i = 0; build.rules[i].program; i++) {
        g_autofree char *step = g_strconcat("process:", build.rules[i].program, NULL);
        struct estimate gain = forecast(&build, step);
        double real = real_gain(&build, i);
        cr_expect(gain.low - 0.1 <= real && real <= gain.high + 0.1, "%s: %g is not in %g to %g", step, real,
                  gain.low, gain.high);
    }
}

Test(jobs, of_a_shell_keep_their_order)
{
    struct build build = {"sh", .slots = 2,
                          .rules = {{"server", .ms = 3000}, {"a", .ms = 2000}, {"b", .ms = 2000, 2, true}}};
    cr_expect_float_eq(forecast(&build, "process:server").gain, 0, 0.1);
    cr_expect_float_eq(forecast(&build, "process:a").gain, real_gain(&build, 1), 0.1);
}

Test(jobs, are_not_what_one_program_in_a_wrapper_is)
{
    struct build build = {"sh", .slots = 1, .rules = {{"dirname", .ms = 5}, {"solver", .ms = 3000}}};
    auto_json report = report_of_build(&build);
    g_autofree char *text = json_dumps(report, 0);
    cr_expect_null(strstr(text, "process:"));
    cr_expect_float_eq(forecast(&build, "process:solver").gain, 50, 0.2);
}
