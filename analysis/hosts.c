#include "analysis/hosts.h"

#include "base/json.h"
#include "profile/pooling.h"

#include <math.h>

#define LEADING 10          /* results that are compared, besides what some host spends most on */
#define MOST_COMPARED 50    /* each takes a replay of everything */
#define LEAST_DIFFERENCE 2  /* in points of gain */
#define SCATTERS 5          /* median deviations, which is 3.4 standard ones */
#define LEAST_FOR_SCATTER 5 /* hosts */

struct figure {
    struct host *host;
    struct estimate estimate;
};

static void host_free(void *data)
{
    struct host *host = data;
    g_array_unref(host->runs);
    g_array_unref(host->differences);
    g_free(host);
}

static void gather(const struct forecaster *forecaster, GPtrArray *hosts)
{
    g_autoptr(GHashTable) by_name = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < forecaster->runs->len; i++) {
        const json_t *header = forecaster_run(forecaster, i)->run->header;
        const char *name = json_member_text(header, "host");
        struct host *host = g_hash_table_lookup(by_name, name);
        if (!host) {
            host = g_new(struct host, 1);
            *host = (struct host){name, g_array_new(false, false, sizeof(guint)), false,
                                  g_array_new(false, false, sizeof(struct host_difference))};
            g_hash_table_insert(by_name, (char *)name, host);
            g_ptr_array_add(hosts, host);
        }
        g_array_append_val(host->runs, i);
        host->borrowed_names |= json_member_true(header, POOLING_BORROWED);
    }
}

/* The largest part that a subject has of any one run's samples, or of its time waited. What is the
 * bottleneck on one host in a hundred is far down in the pooled ranking. */
static double peak_share(const struct forecaster *forecaster, const struct subject *subject)
{
    double peak = 0;
    for (guint i = 0, at = 0; i < forecaster->runs->len; i++) {
        const struct replayable *run = forecaster_run(forecaster, i);
        const struct profile_recording *recording = run->run->recording;
        double share = 0;
        for (; at < subject->paths->len; at++) {
            uint32_t path = g_array_index(subject->paths, uint32_t, at);
            if (path >= run->first_path + recording->paths->len)
                break;
            share += subject_is_wait(subject)
                         ? forecaster->waited[path].ns / NS_PER_S * forecaster->replayed_ns /
                               replayable_facts(run)->replayed_ns
                         : ((const struct profile_path *)forecaster->paths->pdata[path])->samples /
                               fmax(recording->samples, 1);
        }
        peak = fmax(peak, share);
    }
    return peak;
}

struct candidate {
    const struct result *result;
    double claim;
};

COMPARATOR(by_claim, struct candidate, ORDER(b.claim, a.claim));

static GArray *candidates_new(const struct analysis *analysis)
{
    GArray *candidates = g_array_new(false, false, sizeof(struct candidate));
    for (guint i = 0; i < analysis->results->len; i++) {
        const struct result *result = analysis->results->pdata[i];
        if (!result->subject)
            continue;
        bool sure = i < LEADING || subject_is_quota(result->subject);
        struct candidate candidate = {result,
                                      sure ? INFINITY : peak_share(analysis->forecaster, result->subject)};
        if (candidate.claim * result->common_speedup >= LEAST_DIFFERENCE)
            g_array_append_val(candidates, candidate);
    }
    g_array_sort(candidates, by_claim);
    return g_array_set_size(candidates, MIN(candidates->len, MOST_COMPARED));
}

static struct estimate ask_host(const struct forecaster *forecaster, const struct host *host,
                                const struct result *result)
{
    const struct subject *subject = result->subject;
    g_autofree bool *excused = g_new(bool, forecaster->runs->len);
    memset(excused, true, forecaster->runs->len);
    for (guint i = 0; i < host->runs->len; i++) {
        guint run = g_array_index(host->runs, guint, i);
        excused[run] = !subject_is_known(subject, forecaster_run(forecaster, run)->run);
    }
    struct runs_change change = {subject_effect(subject), (const void *)subject->paths->data,
                                 subject->paths->len, result->common_speedup};
    g_autofree struct answer *answers = g_new(struct answer, forecaster->pooled.point_count);
    struct estimate cpu_saved =
        runs_ask(&forecaster->pooled,
                 &(struct runs_question){.changes = &change, .count = 1, .excused = excused}, answers);
    return result->open_load ? cpu_saved : answers[result->point->index].gain;
}

COMPARATOR(by_gain, struct figure, ORDER(a.estimate.gain, b.estimate.gain));

/* The median distance from the median. Hosts have different loads, which their intervals do not cover. */
static double scatter_of(const GArray *sorted)
{
    if (sorted->len < LEAST_FOR_SCATTER)
        return 0;
    g_autoptr(GArray) distances = g_array_copy((GArray *)sorted);
    for (guint i = 0; i < sorted->len; i++) {
        double *gain = &g_array_index(distances, struct figure, i).estimate.gain;
        *gain = fabs(*gain - g_array_index(sorted, struct figure, sorted->len / 2).estimate.gain);
    }
    g_array_sort(distances, by_gain);
    return g_array_index(distances, struct figure, distances->len / 2).estimate.gain;
}

static void find_differences(GArray *figures, const struct result *result)
{
    g_array_sort(figures, by_gain);
    double least = fmax(LEAST_DIFFERENCE, SCATTERS * scatter_of(figures));
    for (guint i = 0, count = figures->len; count > 1 && i < count; i++) {
        /* Of two in the middle of the others, the one nearer to this host. */
        guint middle = 2 * i < count ? MAX(count / 2, i + 1) : MIN((count - 1) / 2, i - 1);
        if (2 * i + 1 == count)
            continue;
        const struct figure *figure = &g_array_index(figures, struct figure, i);
        struct estimate here = figure->estimate,
                        usual = g_array_index(figures, struct figure, middle).estimate;
        if (fabs(here.gain - usual.gain) >= least && (here.low > usual.high || here.high < usual.low))
            g_array_append_val(figure->host->differences, ((struct host_difference){result, here, usual}));
    }
}

static void compare(const struct forecaster *forecaster, const GPtrArray *hosts, const struct result *result)
{
    for (int borrowed = 0; borrowed < 2; borrowed++) {
        g_autoptr(GArray) figures = g_array_new(false, false, sizeof(struct figure));
        for (guint i = 0; i < hosts->len; i++) {
            struct host *host = hosts->pdata[i];
            if (host->borrowed_names != borrowed)
                continue;
            struct figure figure = {host, ask_host(forecaster, host, result)};
            if (isfinite(figure.estimate.gain))
                g_array_append_val(figures, figure);
        }
        find_differences(figures, result);
    }
}

static double size_of(const struct host_difference *difference)
{
    return fabs(difference->here.gain - difference->usual.gain);
}

static int largest_first(const void *left, const void *right)
{
    return (size_of(left) < size_of(right)) - (size_of(left) > size_of(right));
}

static int most_different_first(const void *left, const void *right)
{
    const struct host *a = *(struct host *const *)left, *b = *(struct host *const *)right;
    if (a->differences->len && b->differences->len)
        return largest_first(a->differences->data, b->differences->data);
    return (b->differences->len > 0) - (a->differences->len > 0) ?: strcmp(a->name, b->name);
}

GPtrArray *hosts_compare(const struct analysis *analysis)
{
    GPtrArray *hosts = g_ptr_array_new_with_free_func(host_free);
    if (!analysis->forecaster)
        return hosts;
    gather(analysis->forecaster, hosts);
    if (hosts->len < 2) {
        g_ptr_array_set_size(hosts, 0);
        return hosts;
    }
    g_autoptr(GArray) candidates = candidates_new(analysis);
    for (guint i = 0; i < candidates->len; i++)
        compare(analysis->forecaster, hosts, g_array_index(candidates, struct candidate, i).result);
    for (guint i = 0; i < hosts->len; i++)
        g_array_sort(((struct host *)hosts->pdata[i])->differences, largest_first);
    g_ptr_array_sort(hosts, most_different_first);
    return hosts;
}
