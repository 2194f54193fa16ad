/* What ../replayer.js calls: it opens one image, and then lists changes and asks. */
#include "model/replay/image.h"

#define EXPORTED(name) __attribute__((export_name(name)))

struct replayer {
    struct image image;
    TABLE(struct runs_change) changes;
    doubles figures;
    bool *excused;
    uint32_t *threads, resource_count; /* of a service */
    bool resized;
};

EXPORTED("allocate") void *replayer_allocate(size_t size)
{
    return zeroed(uint8_t, size);
}

/* Takes the bytes. */
EXPORTED("open") struct replayer *replayer_open(uint8_t *bytes, uint32_t resource_count)
{
    struct replayer *replayer = zeroed(struct replayer, 1);
    replayer->image = image_open(bytes);
    replayer->excused = zeroed(bool, replayer->image.runs.member_count);
    replayer->threads = zeroed(uint32_t, resource_count + 1);
    replayer->resource_count = resource_count;
    free(bytes);
    return replayer;
}

EXPORTED("change") void replayer_change(struct replayer *replayer, uint32_t index, double speedup)
{
    const struct image_subject *subject = &replayer->image.subjects.rows[index];
    table_add(&replayer->changes, subject->effect, subject->paths.rows, subject->paths.count, speedup);
    for (uint32_t i = 0; i < subject->excused.count; i++)
        replayer->excused[i] |= subject->excused.rows[i];
}

EXPORTED("resize") void replayer_resize(struct replayer *replayer, uint32_t resource, uint32_t threads)
{
    replayer->threads[resource] = threads;
    replayer->resized = true;
}

static void add_figures(doubles *figures, struct estimate estimate)
{
    table_add(figures, estimate.gain);
    table_add(figures, estimate.low);
    table_add(figures, estimate.high);
}

/* Answers for the changes listed since the last time. The figures are a gain with its low and high end: for
 * the CPU time, and then for each point's mean and 99th percentile. A service's headroom follows, likewise,
 * and then the member and the limit that set it, and whether the load is beyond it. */
EXPORTED("ask") const double *replayer_ask(struct replayer *replayer, unsigned cpus, double load)
{
    const struct runs *runs = &replayer->image.runs;
    struct runs_headroom headroom = {0};
    struct runs_question question = {.changes = replayer->changes.rows,
                                     .count = replayer->changes.count,
                                     .cpus = cpus,
                                     .excused = replayer->excused,
                                     .load = load,
                                     .threads = replayer->resized ? replayer->threads : NULL,
                                     .headroom = &headroom};
    auto_free struct answer *answers = zeroed(struct answer, runs->point_count);
    replayer->figures.count = 0;
    add_figures(&replayer->figures, runs_ask(runs, &question, answers));
    for (uint32_t i = 0; i < runs->point_count; i++) {
        add_figures(&replayer->figures, answers[i].gain);
        add_figures(&replayer->figures, answers[i].p99);
    }
    add_figures(&replayer->figures,
                (struct estimate){headroom.facts.load, headroom.facts.low, headroom.facts.high, 0});
    table_add(&replayer->figures, headroom.member);
    table_add(&replayer->figures, headroom.facts.limit);
    table_add(&replayer->figures, headroom.overloaded);
    replayer->changes.count = 0;
    replayer->resized = false;
    memset(replayer->threads, 0, replayer->resource_count * sizeof(uint32_t));
    memset(replayer->excused, 0, runs->member_count);
    return replayer->figures.rows;
}
