#include "analysis/route.h"

#include "analysis/limiting.h"

#define LONG_SHARE 5.0 /* so a route has some forty stretches at the very most */

/* The path may leave a step and come back, as when two take turns on a CPU. It is listed where it begins. */
static GArray *steps_on_path(const struct limiting *limiting)
{
    const struct timeline *timeline = &g_array_index(limiting->timelines, struct timeline, 0);
    const GPtrArray *paths = limiting->run->run->recording->paths;
    const struct recording *recording = limiting->graph->recording;
    GArray *steps =
        g_array_set_size(g_array_new(false, true, sizeof(struct stretch)), recording->commands->len);
    for (uint32_t lane = 0; lane < timeline->lanes->len; lane++) {
        const struct recorded_command *command = graph_command(limiting->graph, timeline->slice, lane);
        if (!command)
            continue;
        struct stretch *step =
            &g_array_index(steps, struct stretch,
                           command - (const struct recorded_command *)(void *)recording->commands->data);
        step->longest = ((const struct profile_path *)paths->pdata[command->stack - 1])->locations->pdata[0];
        for (const struct span *span = timeline_first(timeline, lane); span < timeline_end(timeline, lane);
             span++) {
            if (span->limiting_ns <= 0)
                continue;
            step->start_ns =
                step->steps ? MIN(step->start_ns, (double)span->start_ns) : (double)span->start_ns;
            step->ns += span->limiting_ns;
            step->steps = 1;
        }
    }
    return steps;
}

static int by_start(const void *left, const void *right)
{
    return ORDER(((const struct stretch *)left)->start_ns, ((const struct stretch *)right)->start_ns);
}

GArray *route_find(const struct forecaster *forecaster)
{
    if (!forecaster->job)
        return NULL;
    GArray *route = g_array_new(false, false, sizeof(struct stretch));
    auto_limiting limiting =
        limiting_new(forecaster, forecaster_run(forecaster, 0)->run->recording->points->pdata[0]);
    if (!limiting || limiting->timelines->len != 1)
        return route;
    g_autoptr(GArray) steps = steps_on_path(limiting);
    g_array_sort(steps, by_start);
    double all_ns = 0, first_ns = -1, longest_ns = 0;
    array_foreach(const struct stretch, step, steps)
        all_ns += step->ns;
    struct stretch *open = NULL;
    array_foreach(struct stretch, step, steps) {
        if (!step->steps)
            continue;
        first_ns = first_ns < 0 ? step->start_ns : first_ns;
        step->start_ns -= first_ns;
        step->share = 100 * step->ns / all_ns;
        if (open && step->share < LONG_SHARE) {
            *open = (struct stretch){step->ns > longest_ns ? step->longest : open->longest, open->steps + 1,
                                     open->start_ns, open->ns + step->ns, open->share + step->share};
            longest_ns = MAX(longest_ns, step->ns);
            continue;
        }
        g_array_append_val(route, *step);
        open = step->share < LONG_SHARE ? &g_array_index(route, struct stretch, route->len - 1) : NULL;
        longest_ns = step->ns;
    }
    return route;
}
