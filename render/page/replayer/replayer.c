/* What ../replayer.js calls: it opens one parcel, and then lists changes and asks. */
#include "model/replay/parcel.h"

#define EXPORTED(name) __attribute__((export_name(name)))

struct replayer {
    struct parcel parcel;
    GArray *changes, *figures;
    bool *excused;
};

EXPORTED("allocate") void *replayer_allocate(size_t size)
{
    return g_malloc0_n(size, 1);
}

/* Takes the bytes. */
EXPORTED("open") struct replayer *replayer_open(uint8_t *bytes)
{
    struct replayer *replayer = g_new0(struct replayer, 1);
    replayer->parcel = parcel_open(bytes);
    replayer->changes = g_array_new(false, false, sizeof(struct panel_change));
    replayer->figures = g_array_new(false, false, sizeof(double));
    replayer->excused = g_new0(bool, replayer->parcel.panel.member_count);
    g_free(bytes);
    return replayer;
}

EXPORTED("change") void replayer_change(struct replayer *replayer, uint32_t index, double speedup)
{
    const struct parcel_subject *subject =
        &g_array_index(replayer->parcel.subjects, struct parcel_subject, index);
    struct panel_change change = {subject->effect, (const void *)subject->paths->data, subject->paths->len,
                                  speedup};
    g_array_append_val(replayer->changes, change);
    for (guint i = 0; i < subject->excused->len; i++)
        replayer->excused[i] |= g_array_index(subject->excused, bool, i);
}

static void add_figures(GArray *figures, struct estimate estimate)
{
    g_array_append_vals(figures, (double[]){estimate.gain, estimate.low, estimate.high}, 3);
}

/* Answers for the changes listed since the last time. The figures are a gain with its low and high end: for
 * the CPU time, and then for each point's mean and 99th percentile. */
EXPORTED("ask") const double *replayer_ask(struct replayer *replayer, unsigned cpus)
{
    const struct panel *panel = &replayer->parcel.panel;
    struct panel_question question = {.changes = (const void *)replayer->changes->data,
                                      .count = replayer->changes->len,
                                      .cpus = cpus,
                                      .excused = replayer->excused};
    g_autofree struct answer *answers = g_new(struct answer, panel->point_count);
    add_figures(g_array_set_size(replayer->figures, 0), panel_ask(panel, &question, answers));
    for (uint32_t i = 0; i < panel->point_count; i++) {
        add_figures(replayer->figures, answers[i].gain);
        add_figures(replayer->figures, answers[i].p99);
    }
    g_array_set_size(replayer->changes, 0);
    memset(replayer->excused, 0, panel->member_count);
    return (const void *)replayer->figures->data;
}
