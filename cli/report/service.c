#include "cli/report/service.h"

#include "base/span.h"
#include "base/spelling.h"
#include "base/text.h"
#include "cli/client/usage.h"
#include "render/words.h"

#define LEAST_LOAD 0.01
#define MOST_LOAD 1000
#define MOST_THREADS 10000
#define NEAR_NAMES 5

int service_read_load(const char *text, double *load)
{
    if (!text)
        return 0;
    char *rest;
    *load = g_ascii_strtod(text, &rest);
    if (*load >= LEAST_LOAD && *load <= MOST_LOAD && (!*rest || g_str_equal(rest, "x")))
        return 0;
    return fail_usage("--load takes a factor from %g to %d, such as 1.5, not '%s'", LEAST_LOAD, MOST_LOAD,
                      text);
}

/* A bare number would be seconds, where most people mean milliseconds. */
int service_read_p99(const char *text, double *p99_ns)
{
    if (!text)
        return 0;
    g_autoptr(GString) plain = g_string_new(text);
    g_string_replace(plain, "µ", "u", 0);
    int64_t span_ns;
    if (span_parse(plain->str, &span_ns, &(struct error){0}) < 0 || span_ns <= 0 ||
        !g_ascii_isalpha(plain->str[plain->len - 1]))
        return fail_usage("--p99 takes a time with its unit, such as 800us, 200ms or 1.5s, not '%s'", text);
    *p99_ns = (double)span_ns;
    return 0;
}

int service_read_threads(char *text, struct resizing *resizing)
{
    char *equals = strrchr(text, '=');
    guint64 threads;
    if (!equals || equals == text ||
        !g_ascii_string_to_unsigned(equals + 1, 10, 1, MOST_THREADS, &threads, NULL))
        return fail_usage("--threads takes GLOB=N, with 1 to %d threads, not '%s'", MOST_THREADS, text);
    *equals = '\0';
    *resizing = (struct resizing){text, (unsigned)threads};
    return 0;
}

int service_need(const struct analysis *analysis, const char *option, struct error *error)
{
    if (analysis->breakdowns)
        return 0;
    ptr_array_foreach(const struct profile_warning, warning, analysis->profile->warnings.rows)
        if (g_str_equal(warning->code, "no-socket-events"))
            return error_set(
                error, -ENODATA,
                "%s needs requests, and the kernel that was recorded has no tracepoints on sockets; "
                "record on Linux 6.3 or later",
                option);
    return error_set(
        error, -ENODATA,
        "%s needs requests, and the profile has none; record a server while it answers some on TCP "
        "or Unix sockets, without --progress or --latency",
        option);
}

static const char *name_of(const struct breakdown *breakdown)
{
    return breakdown->endpoint->point->name;
}

static unsigned distance(const char *name, const char *wanted)
{
    const char *route = strchr(name, ' ');
    if (strcasestr(name, wanted))
        return 0;
    return MIN(spelling_distance(name, wanted), spelling_distance(route ? route + 1 : name, wanted));
}

static int nearest_first(const void *left, const void *right, void *wanted)
{
    return (int)distance(name_of(*(struct breakdown *const *)left), wanted) -
           (int)distance(name_of(*(struct breakdown *const *)right), wanted);
}

int service_find_endpoint(const struct analysis *analysis, const char *name, const struct breakdown **found,
                          struct error *error)
{
    if (service_need(analysis, "--endpoint", error) < 0)
        return -ENODATA;
    g_autoptr(GPtrArray) all = g_ptr_array_new();
    g_autoptr(GPtrArray) routes = g_ptr_array_new();
    ptr_array_foreach(struct breakdown, breakdown, analysis->breakdowns->endpoints) {
        if (g_str_equal(name_of(breakdown), name)) {
            *found = breakdown;
            return 0;
        }
        g_ptr_array_add(all, breakdown);
        if (name[0] == '/' && text_ends_in(name_of(breakdown), name, ' '))
            g_ptr_array_add(routes, breakdown);
    }
    if (routes->len == 1) {
        *found = routes->pdata[0];
        return 0;
    }
    g_ptr_array_sort_with_data(all, nearest_first, (char *)name);
    g_autoptr(GString) list = g_string_new(NULL);
    for (guint i = 0; i < MIN(all->len, NEAR_NAMES); i++)
        g_string_append_printf(list, "%s'%s'", i ? ", " : "", name_of(all->pdata[i]));
    return error_set(error, -ENOENT, "no endpoint is named '%s'; %s %s", name,
                     all->len > NEAR_NAMES ? "the nearest names are" : "the profile has", list->str);
}

static int check_glob(const struct service *service, const char *glob, struct error *error)
{
    g_autoptr(GString) list = g_string_new(NULL);
    array_foreach(const struct service_pool, pool, service->pools) {
        if (service_pool_matches(glob, pool->name))
            return 0;
        g_string_append_printf(list, "%s'%s' (%u)", list->len ? ", " : "", pool->name, pool->threads);
    }
    return error_set(error, -ENOENT, "no pool of threads matches '%s'; the service has %s", glob, list->str);
}

int service_check_inquiry(const struct analysis *analysis, const struct inquiry *inquiry, struct error *error)
{
    int status = 0;
    if (inquiry->load || inquiry->pool_count)
        status = service_need(analysis, inquiry->load ? "--load" : "--threads", error);
    for (size_t i = 0; status == 0 && i < inquiry->pool_count; i++)
        status = check_glob(analysis->forecaster->service, inquiry->pools[i].glob, error);
    return status;
}

void service_warn_of_overload(const struct analysis *analysis, const struct inquiry *inquiry)
{
    if (!analysis->breakdowns || !inquiry->overloaded)
        return;
    double load = inquiry->load ?: 1;
    profile_warn(
        analysis->profile, "beyond-capacity",
        "%s requests a second are more than the capacity of %s, which is set by %s. Queues would grow "
        "without end, so there is no latency to give. `causalctl plan --load %g` finds changes that "
        "make room.",
        words_count(load * analysis->forecaster->service->per_second).text,
        words_count(inquiry->headroom.per_second).text, inquiry->headroom.limit ?: "the service", load);
}
