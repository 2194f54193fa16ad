#include "analysis/served.h"

#include "base/json.h"
#include "model/graph/tunables.h"
#include "model/replay/tunables.h"

#include <math.h>

static void group_free(void *data)
{
    struct group *group = data;
    answering_free(group->answering);
    written_traffic_clear(&group->written);
    g_free(group);
}

static void endpoint_clear(void *endpoint)
{
    g_array_unref(((struct endpoint *)endpoint)->requests);
}

void service_free(struct service *service)
{
    struct service_parts *parts = (struct service_parts *)service;
    if (!parts)
        return;
    for (guint i = 0; i < parts->count; i++) {
        g_free((void *)parts->sites[i].labels);
        site_clear(&parts->sites[i]);
        g_free(parts->endpoints[i]);
    }
    g_free(parts->sites);
    g_free(parts->rates);
    g_ptr_array_unref(parts->cut_warnings);
    g_free(parts->endpoints);
    g_ptr_array_unref(parts->groups);
    g_array_unref(service->endpoints);
    g_array_unref(service->held);
    g_clear_pointer(&service->pools, g_array_unref);
    g_string_chunk_free(parts->strings);
    g_free(parts);
}

static uint32_t number_of(GHashTable *numbers, const char *text)
{
    uint32_t number = GPOINTER_TO_UINT(g_hash_table_lookup(numbers, text));
    if (!number)
        g_hash_table_insert(numbers, (char *)text, GUINT_TO_POINTER(number = g_hash_table_size(numbers) + 1));
    return number;
}

static struct site site_of(const struct replayable *run, GHashTable *numbers)
{
    const struct profile_recording *recording = run->run->recording;
    const GArray *slices = recording->model->slices;
    uint32_t *labels = g_new0(uint32_t, recording->labels->len + 1);
    for (guint i = 0; i < recording->labels->len; i++)
        labels[i + 1] = number_of(numbers, ((const struct profile_label *)recording->labels->pdata[i])->name);
    const char *machine = json_member_text(run->run->header, "machine");
    bool shares = *machine && json_member_number(run->run->header, "cpus") == recording->model->cpus &&
                  !recording->quota_cpus;
    g_autoptr(GDateTime) started =
        g_date_time_new_from_iso8601(json_member_text(run->run->header, "started"), NULL);
    double from_s = started ? (double)g_date_time_to_unix(started) : 0;
    return (struct site){
        .graph = run->graph,
        .labels = labels,
        .first_path = run->first_path,
        .machine = shares ? number_of(numbers, machine) : 0,
        .quota = recording->quota_cpus > 0 ? recording->quota_cpus : INFINITY,
        .from_s = from_s,
        .to_s = from_s + (double)g_array_index(slices, struct slice, slices->len - 1).end_ns / NS_PER_S};
}

/* The point that stands for the work where none was given, if that is all that the runs have. */
static struct profile_point *work_point(const struct forecaster *forecaster)
{
    struct profile_point *work = forecaster_run(forecaster, 0)->run->recording->points->pdata[0];
    bool any = false;
    for (guint i = 0; i < forecaster->runs->len; i++) {
        const GPtrArray *points = forecaster_run(forecaster, i)->run->recording->points;
        if (points->len != 1 || points->pdata[0] != work)
            return NULL;
        any |= forecaster_run(forecaster, i)->graph->visits.visits.count > 0;
    }
    return any && (work->whole_work || work->capacity) ? work : NULL;
}

static double length_s(const struct site *site)
{
    return site->to_s - site->from_s;
}

/* For most of the shorter one's time, since their starts are known only to the second. */
static bool overlap(const struct site *one, const struct site *other)
{
    return 2 * (fmin(one->to_s, other->to_s) - fmax(one->from_s, other->from_s)) >
           fmin(length_s(one), length_s(other));
}

/* Groups that ran at the same time serve side by side, and are one round, within which rates add up. Returns
 * by site its round's part of the time of all rounds. Free it. */
static double *find_rounds(const struct service_parts *parts, struct runs_member *members)
{
    const struct site *sites = parts->sites;
    double *shares = g_new0(double, parts->count), all_s = 0;
    for (guint i = 0; i < parts->count; i++) {
        guint first = 0;
        while (first < i && !(members[first].round == first && overlap(&sites[first], &sites[i])))
            first++;
        members[i].round = sites[i].group == i ? first : members[sites[i].group].round;
        all_s += members[i].round == i ? length_s(&sites[i]) : 0;
    }
    for (guint i = 0; i < parts->count; i++)
        shares[i] = length_s(&sites[members[i].round]) / all_s;
    return shares;
}

static void count_requests(const struct forecaster *forecaster, struct service_parts *parts, guint index,
                           double share)
{
    const struct site *site = &parts->sites[index];
    const struct visits *visits = &site->graph->visits;
    double length_ns = (double)recording_length_ns(site->graph->recording);
    guint run;
    g_ptr_array_find(forecaster->profile->runs, forecaster_run(forecaster, index)->run, &run);
    for (uint32_t i = 0; i < visits->visits.count; i++) {
        const struct visit *visit = &visits->visits.rows[i];
        for (uint32_t j = visit->first_ask; site->enters[i] && j < visit->first_ask + visit->ask_count; j++) {
            double count = share * visits->asks.rows[j].count * NS_PER_S,
                   rate = count * visit->stands_for / length_ns;
            parts->replayed_per_second += count / site->graph->script.facts.replayed_ns;
            parts->rates[forecaster->pooled.members[index].round] +=
                count / share / site->graph->script.facts.replayed_ns;
            parts->service.per_second += rate;
            if (parts->endpoints[index][j] == NONE)
                continue;
            struct endpoint *endpoint =
                &g_array_index(parts->service.endpoints, struct endpoint, parts->endpoints[index][j]);
            endpoint->per_second += rate;
            if (!isnan(visit->took_ns))
                g_array_append_val(
                    endpoint->requests,
                    ((struct served){(double)visit->at_ns, visit->took_ns, run, visits->asks.rows[j].count,
                                     index, i, visits->asks.rows[j].count * visit->stands_for}));
        }
    }
}

struct weighed {
    double took_ns, weight;
};

static void sum_up(struct endpoint *endpoint)
{
    auto_free TABLE(struct weighed) all = {0};
    double total = 0, so_far = 0;
    array_foreach(const struct served, request, endpoint->requests) {
        table_add(&all, request->took_ns, request->weight);
        total += request->weight;
    }
    table_sort(&all, doubles_ascending);
    table_foreach(request, &all) {
        endpoint->mean_ns += request->weight * request->took_ns / total;
        endpoint->p50_ns = so_far <= 0.5 * total ? request->took_ns : endpoint->p50_ns;
        endpoint->p99_ns = so_far <= 0.99 * total ? request->took_ns : endpoint->p99_ns;
        so_far += request->weight;
    }
}

static bool load_is_closed(const struct forecaster *forecaster, const struct site *sites, guint group)
{
    for (guint i = group; i < forecaster->runs->len; i++) {
        const struct forecast_facts *facts = forecast_facts(forecaster_run(forecaster, i)->forecast);
        if (sites[i].group == group && (facts->open[0] || facts->unclear_load))
            return false;
    }
    return true;
}

/* Returns the CPU time of its requests, for each second. */
static double add_group(const struct forecaster *forecaster, struct service_parts *parts, guint first,
                        double share)
{
    struct group *group = g_new0(struct group, 1);
    struct written_traffic *written = &group->written;
    group->first_run = first;
    traffic_write(parts->sites, parts->count, first, parts->endpoints, parts->service.endpoints->len,
                  load_is_closed(forecaster, parts->sites, first), written);
    if (!written->traffic.arrivals.count) {
        group_free(group);
        return 0;
    }
    if (parts->groups->len) {
        const struct traffic *last =
            &((struct group *)parts->groups->pdata[parts->groups->len - 1])->written.traffic;
        written->traffic.first_resource = last->first_resource + last->resources.count;
    }
    g_ptr_array_add(parts->groups, group);
    double cpu_ns = 0;
    for (guint i = 0; i < parts->service.endpoints->len; i++) {
        struct endpoint *endpoint = &g_array_index(parts->service.endpoints, struct endpoint, i);
        endpoint->cpu_ns += share * written->cpu_ns.rows[i] / endpoint->per_second *
                            parts->service.per_second / parts->replayed_per_second;
        cpu_ns += written->cpu_ns.rows[i];
    }
    return cpu_ns;
}

/* A job that answers a request now and then is still a job, and keeps `work` as its first point. */
static void add_points(struct profile *profile, struct service *service, struct profile_point *work,
                       const GPtrArray *names, bool serves_mostly)
{
    struct profile_point *requests = serves_mostly ? work : profile_point(profile, "requests", false);
    *requests = (struct profile_point){
        .index = requests->index, .name = "requests", .label = "requests", .capacity = true};
    service->point = requests;
    for (guint i = 0; i < names->len; i++) {
        struct profile_point *point = profile_point(profile, names->pdata[i], true);
        point->endpoint = true;
        g_array_index(service->endpoints, struct endpoint, i).point = point;
    }
    ptr_array_foreach(struct profile_point, point, profile->points.rows)
        point->one_of_several = true;
}

/* Clients that ask again at once get all the capacity that there is for them. The replay of threads knows
 * them, and how they wake each other, so it answers for that. */
static bool is_saturated(const struct group *group, guint runs)
{
    const struct written_traffic *written = &group->written;
    return written->traffic.clients && runs == 1 &&
           (written->pausing < written->in_flight || answering_headroom(group->answering).low <= 1);
}

/* Whether a lock with several seats is the limit. Who gets those is not for a replay of threads to keep. */
static bool has_full_pool(const struct group *group)
{
    const struct traffic *traffic = &group->written.traffic;
    uint32_t limit = answering_headroom(group->answering).limit;
    return limit < traffic->resources.count && group->written.origins.rows[limit].lock != NONE &&
           traffic->resources.rows[limit].holders > 1;
}

static void share_answers(struct forecaster *forecaster, struct service_parts *parts, bool serves_mostly)
{
    struct runs *runs = &forecaster->pooled;
    runs->point_count = forecaster->profile->points.rows->len;
    for (guint i = 0; i < parts->count; i++)
        runs->members[i].silent = serves_mostly;
    ptr_array_foreach(struct group, group, parts->groups) {
        struct traffic *traffic = &group->written.traffic;
        guint joined = 0;
        for (guint i = 0; i < parts->count; i++)
            joined += parts->sites[i].group == group->first_run;
        for (guint i = 0; joined > 1 && i < parts->count; i++)
            if (parts->sites[i].group == group->first_run)
                ((struct profile_run *)forecaster_run(forecaster, i)->run)->joined = group->first_run + 1;
        for (guint i = 0; i < traffic->endpoints.count; i++)
            traffic->endpoints.rows[i] =
                g_array_index(parts->service.endpoints, struct endpoint, i).point->index;
        struct runs_member *member = &runs->members[group->first_run];
        member->answering = group->answering = answering_new(traffic);
        member->load = parts->rates[member->round] / parts->replayed_per_second;
        bool saturated = is_saturated(group, joined);
        parts->service.saturated |= saturated;
        /* To a replay of threads, a loop that awaits is idle. */
        const struct written_traffic *written = &group->written;
        bool awaits = saturated && written->awaiting > FORECAST_REACH * written->in_flight;
        traffic->asking = awaits ? written->in_flight / (written->in_flight + written->pausing) : 0;
        ((struct profile_point *)parts->service.point)->throughput |= awaits;
        member->silent &= awaits || !saturated || has_full_pool(group);
        traffic->point = parts->service.point->index;
    }
}

/* The waits of requests take the place of those of threads, which lack the calls of event loops. */
static void note_waits(struct forecaster *forecaster, const struct service_parts *parts)
{
    g_autoptr(GHashTable) known = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < parts->count; i++) {
        const struct replayable *run = forecaster_run(forecaster, i);
        const GPtrArray *paths = run->run->recording->paths;
        for (guint j = 0; j < paths->len; j++) {
            struct waited *waited = &forecaster->waited[run->first_path + j];
            if (forecaster->pooled.members[i].silent)
                *waited = (struct waited){.by_peer = waited->by_peer};
            else if (waited->ns > 0)
                g_hash_table_add(known,
                                 (void *)((const struct profile_path *)paths->pdata[j])->sleep.location);
        }
    }
    ptr_array_foreach(const struct group, group, parts->groups) {
        for (uint32_t i = 1; i < group->written.waited.count; i++) {
            uint32_t index = group->written.traffic.waits.rows[i].path;
            const struct profile_path *path = forecaster->paths->pdata[index];
            if (!path->sleep.location || g_hash_table_contains(known, path->sleep.location))
                continue;
            forecaster->waited[index].waits += group->written.waited.rows[i].count / parts->groups->len;
            forecaster->waited[index].ns += group->written.waited.rows[i].ns / parts->groups->len;
        }
    }
}

struct service *service_new(struct forecaster *forecaster)
{
    struct profile_point *work = work_point(forecaster);
    if (!work)
        return NULL;
    struct service_parts *parts = g_new(struct service_parts, 1);
    *parts = (struct service_parts){.service.endpoints = g_array_new(false, true, sizeof(struct endpoint)),
                                    .service.held = g_array_new(false, false, sizeof(struct held)),
                                    .sites = g_new(struct site, forecaster->runs->len),
                                    .count = forecaster->runs->len,
                                    .rates = g_new0(double, forecaster->runs->len),
                                    .cut_warnings = g_ptr_array_new_with_free_func(g_free),
                                    .groups = g_ptr_array_new_with_free_func(group_free),
                                    .strings = g_string_chunk_new(1024)};
    struct service *service = &parts->service;
    g_autoptr(GHashTable) numbers = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < parts->count; i++)
        parts->sites[i] = site_of(forecaster_run(forecaster, i), numbers);
    sites_join(parts->sites, parts->count);
    g_autoptr(GPtrArray) names = endpoints_name(forecaster, parts);
    g_array_set_clear_func(g_array_set_size(service->endpoints, names->len), endpoint_clear);
    array_foreach(struct endpoint, endpoint, service->endpoints)
        endpoint->requests = g_array_new(false, false, sizeof(struct served));
    g_autofree double *shares = find_rounds(parts, forecaster->pooled.members);
    double request_ns = 0, target_ns = 0, whole = 0;
    for (guint i = 0; i < parts->count; i++)
        count_requests(forecaster, parts, i, shares[i]);
    array_foreach(struct endpoint, endpoint, service->endpoints) {
        sum_up(endpoint);
        whole += endpoint->requests->len;
    }
    for (guint i = 0; whole >= MIN_CASES && i < parts->count; i++) {
        request_ns += parts->sites[i].group == i ? add_group(forecaster, parts, i, shares[i]) : 0;
        target_ns += NS_PER_S * replayable_facts(forecaster_run(forecaster, i))->busy_cpus;
    }
    if (!parts->groups->len) {
        forecaster->few_requests = (unsigned)whole;
        forecaster->only_held = service->held->len > 0;
        service_free(service);
        return NULL;
    }
    bool serves_mostly = request_ns >= ROUNDS_SHARE * target_ns;
    service->job = !serves_mostly;
    forecaster->service = service;
    add_points(forecaster->profile, service, work, names, serves_mostly);
    share_answers(forecaster, parts, serves_mostly);
    tiers_split_waits(forecaster);
    note_waits(forecaster, parts);
    resources_list_pools(forecaster, parts);
    struct runs_headroom found = runs_headroom(&forecaster->pooled);
    service->headroom = resources_headroom(forecaster, &found, &(struct inquiry){0});
    return service;
}

const struct endpoint *service_endpoint(const struct forecaster *forecaster,
                                        const struct profile_point *point)
{
    if (forecaster && point->endpoint)
        array_foreach(const struct endpoint, endpoint, forecaster->service->endpoints)
            if (endpoint->point == point)
                return endpoint;
    return NULL;
}

void service_warn(const struct forecaster *forecaster)
{
    ptr_array_foreach(const char, text, service_parts(forecaster)->cut_warnings)
        profile_warn(forecaster->profile, "long-requests", "%s", text);
    ptr_array_foreach(const struct group, group, service_parts(forecaster)->groups) {
        double fidelity = answering_fidelity(group->answering);
        if (fabs(log(fidelity)) > log(QUEUES_POOR))
            profile_warn(
                forecaster->profile, "poor-fidelity",
                "Replayed with nothing changed, the requests in %s take %.2f times as long as they did, so "
                "they queue for something that the replay does not know. The intervals are wider for it. "
                "Check a forecast by a real change.",
                forecaster_run(forecaster, group->first_run)->run->source, fidelity);
    }
}
