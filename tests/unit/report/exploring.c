/* The call tree, the limiting path and the image, on made-up recordings whose answers follow from
 * arithmetic. */
#include "analysis/calltree.h"
#include "analysis/subjects.h"
#include "base/json.h"
#include "model/replay/image.h"
#include "render/why.h"
#include "tests/unit/report/recorded.h"

#include <fcntl.h>

/* The second thread sets the pace of 2000 us, until it is 1000 faster. */
#define LOPSIDED                                                                                             \
    .functions = {{"parse", "serve", 2, 1200}, {"reply", "serve", 2, 800}, {"pack", NULL, 1, 1000}}

struct opened {
    struct profile *profile;
    struct forecaster *forecaster;
};

static void opened_clear(struct opened *opened)
{
    forecaster_free(opened->forecaster);
    profile_free(opened->profile);
}

#define auto_opened __attribute__((cleanup(opened_clear))) struct opened

static struct opened open_recorded(const struct recorded *recorded)
{
    g_autofree char *text = recorded_profile(recorded);
    struct profile *profile = profile_new();
    cr_assert_eq(read_bytes(profile, text, strlen(text), &(struct error){0}), 0);
    return (struct opened){profile, forecaster_new(profile)};
}

static void expect_node(const GArray *nodes, guint index, const char *name, unsigned depth, double share,
                        double gain)
{
    cr_assert_lt(index, nodes->len);
    const struct call_node *node = &g_array_index(nodes, struct call_node, index);
    cr_expect_str_eq(node->name, name);
    cr_expect_eq(node->depth, depth, "%s", name);
    cr_expect_float_eq(node->share, share, 0.1, "%s has %g", name, node->share);
    cr_expect_float_eq(node->answers[0].gain.gain, gain, 1, "%s gains %g", name, node->answers[0].gain.gain);
}

Test(calltree, one_function_gains_under_one_caller_and_not_under_another)
{
    auto_opened opened = open_recorded(&(struct recorded){.functions = {{"copy", "serve", 2, 1000},
                                                                        {"reply", "serve", 2, 1000},
                                                                        {"copy", "archive", 1, 1000}}});
    g_autoptr(GArray) nodes = calltree_new(opened.profile, opened.forecaster);
    cr_expect_eq(nodes->len, 8);
    expect_node(nodes, 0, "all", 0, 100, 50);
    expect_node(nodes, 1, "start1", 1, 33.3, 0);
    expect_node(nodes, 2, "archive", 2, 33.3, 0);
    expect_node(nodes, 3, "copy", 3, 33.3, 0);
    expect_node(nodes, 4, "start2", 1, 66.7, 50);
    expect_node(nodes, 5, "serve", 2, 66.7, 50);
    expect_node(nodes, 6, "copy", 3, 33.3, 25);
    expect_node(nodes, 7, "reply", 3, 33.3, 25);
    cr_expect_str_eq(g_array_index(nodes, struct call_node, 6).subject->name, "call:serve;copy");
    cr_expect_str_eq(g_array_index(nodes, struct call_node, 7).subject->name, "call:reply");
}

Test(calltree, the_name_of_each_node_finds_just_its_paths)
{
    auto_profile profile = profile_new();
    auto_fd file = open(SOURCE_DIR "/tests/fixtures/server.jsonl.gz", O_RDONLY | O_CLOEXEC);
    cr_assert_eq(profile_read(profile, file, "server", &(struct error){0}), 0);
    auto_forecaster forecaster = forecaster_new(profile);
    g_autoptr(GArray) nodes = calltree_new(profile, forecaster);
    cr_assert_gt(nodes->len, 50);
    struct subject *found;
    for (guint i = 0; i < nodes->len; i++) {
        const struct subject *own = g_array_index(nodes, struct call_node, i).subject;
        cr_assert_eq(subjects_find(forecaster, own->name, &found, &(struct error){0}), 0, "%s", own->name);
        cr_expect(subject_effect(found) == subject_effect(own) && found->paths->len == own->paths->len &&
                      !memcmp(found->paths->data, own->paths->data, own->paths->len * sizeof(uint32_t)),
                  "%s", own->name);
        subject_free(found);
    }
    cr_expect_eq(subjects_find(forecaster, "call:aeMain;main", &found, &(struct error){0}), -ENOENT);
}

static json_t *trace_of(const struct recorded *recorded, const char *location)
{
    auto_opened opened = open_recorded(recorded);
    const struct profile_point *point = opened.profile->points.rows->pdata[0];
    struct subject *subject;
    cr_assert_eq(subjects_find(opened.forecaster, location, &subject, &(struct error){0}), 0);
    struct inquiry inquiry = {.changes = &(struct faster){subject, 50}, .count = 1};
    forecaster_ask(opened.forecaster, &inquiry, 1);
    g_autofree struct answer *answers = inquiry.answers;
    auto_limiting limiting = limiting_new(opened.forecaster, point);
    json_t *trace = why_trace(limiting, &(struct why){subject, point, 50, answers[0].gain});
    subject_free(subject);
    return trace;
}

/* The percentage of the trace's length that one thread's slices of a category take. */
static double covered(const json_t *trace, int thread, const char *category)
{
    double us = 0;
    for (size_t i = 0; i < json_array_size(at(trace, "traceEvents")); i++) {
        const json_t *event = json_array_get(at(trace, "traceEvents"), i);
        if (json_member_integer(event, "tid") == thread &&
            g_str_equal(json_member_text(event, "cat"), category))
            us += json_member_number(event, "dur");
    }
    return 100 * us * NS_PER_US / number_at(trace, "otherData.length_ns");
}

static void expect_sentence(const json_t *trace, const char *pattern)
{
    const char *sentence = json_string_value(at(trace, "otherData.sentence"));
    cr_expect(g_pattern_match_simple(pattern, sentence), "%s", sentence);
}

Test(why, the_path_runs_through_the_slower_thread)
{
    auto_json trace = trace_of(&(struct recorded){LOPSIDED}, "parse");
    expect_near(trace, "otherData.path_share", 60, 1);
    expect_sentence(
        trace,
        "parse takes *% of the path that limits progress, so making it 50% faster gains *%. It runs in * 2*");
    cr_expect_float_eq(covered(trace, 2, "path"), 100, 0.1);
    cr_expect_float_eq(covered(trace, 1, "path"), 0, 0.1);
    cr_expect_float_eq(covered(trace, 1, "runs"), 50, 7);
    cr_expect_float_eq(covered(trace, 1, "runs") + covered(trace, 1, "asleep"), 100, 0.1);
    cr_expect_leq(number_at(trace, "otherData.length_ns"), 20 * NS_PER_MS);
}

Test(why, hot_code_may_lie_beside_the_path)
{
    auto_json trace = trace_of(&(struct recorded){LOPSIDED}, "pack");
    expect_near(trace, "otherData.path_share", 0, 1);
    expect_sentence(
        trace,
        "pack spends * beside the path that limits progress, where parse takes the most, so * gains 0.?%. *");
}

Test(why, another_path_may_take_over)
{
    auto_json trace = trace_of(
        &(struct recorded){.functions = {{"parse", NULL, 2, 2000}, {"pack", NULL, 1, 1800}}}, "parse");
    expect_near(trace, "otherData.path_share", 100, 1);
    expect_sentence(trace,
                    "*, but making it 50% faster gains only *%, since another path is nearly as long*");
}

Test(why, waiting_for_a_cpu_is_on_the_path)
{
    auto_json trace = trace_of(&(struct recorded){LOPSIDED, .queued_us = 500}, "parse");
    expect_near(trace, "otherData.path_share", 48, 1);
    cr_expect_float_eq(covered(trace, 2, "ready"), 20, 4);
}

Test(image, gives_the_same_answers_once_opened)
{
    auto_opened opened = open_recorded(&(struct recorded){LOPSIDED, .parts = 4, .queued_us = 7});
    const struct subject *subject = opened.forecaster->subjects->pdata[0];
    struct image_subject packed = {
        .effect = RUNS_CODE,
        .paths = {.rows = (uint32_t *)(void *)subject->paths->data, .count = subject->paths->len}};
    auto_free image_bytes bytes =
        image_pack(&(struct image){opened.forecaster->pooled, {.rows = &packed, .count = 1}});
    static struct image image; /* nothing frees it */
    image = image_open(bytes.rows);

    const struct image_subject *found = image.subjects.rows;
    struct runs_question question = {
        &(struct runs_change){RUNS_CODE, found->paths.rows, found->paths.count, 40}, 1,
        .excused = &(bool){false}};
    struct answer before, after;
    runs_ask(&opened.forecaster->pooled, &question, &before);
    runs_ask(&image.runs, &question, &after);
    cr_expect_float_eq(before.gain.gain, 24, 1);
    cr_expect(before.gain.gain == after.gain.gain && before.gain.low == after.gain.low);
}
