#include "daemon/worker/recorder/quota.h"

#include "daemon/worker/target/cgroups.h"

#include <string.h>

#define FIND_AGAIN_NS NS_PER_S

static char *read_in(const char *folder, const char *name)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    char *text = NULL;
    return g_file_get_contents(path, &text, NULL, NULL) ? text : g_strdup("");
}

/* 0 without one. The unified hierarchy has both numbers in one file, and the older one a file for each. */
static double quota_cpus(const char *folder)
{
    g_autofree char *both = read_in(folder, "cpu.max"), *quota = read_in(folder, "cpu.cfs_quota_us");
    g_autofree char *period = read_in(folder, "cpu.cfs_period_us");
    g_autofree char *text = g_strjoin(" ", both, quota, period, NULL);
    char *rest;
    double quota_us = g_ascii_strtod(text, &rest), period_us = g_ascii_strtod(rest, NULL);
    return quota_us > 0 && period_us > 0 ? quota_us / period_us : 0;
}

static uint64_t number_after(const char *text, const char *key)
{
    const char *found = strstr(text, key);
    return found ? g_ascii_strtoull(found + strlen(key), NULL, 10) : 0;
}

static uint64_t throttled_ns(const char *folder)
{
    g_autofree char *text = read_in(folder, "cpu.stat");
    return number_after(text, "\nthrottled_usec ") * 1000 + number_after(text, "\nthrottled_time ");
}

static void find_cgroups(struct quota *quota, const struct targets *targets)
{
    g_autoptr(GHashTable) files = cgroups_stat_files(targets);
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, files);
    size_t all = 0;
    for (gpointer count; g_hash_table_iter_next(&iterator, NULL, &count);)
        all = MAX(all, GPOINTER_TO_SIZE(count));
    quota->cpus = 0;
    g_hash_table_iter_init(&iterator, files);
    for (gpointer file, count; g_hash_table_iter_next(&iterator, &file, &count);) {
        g_autofree char *folder = g_path_get_dirname(file);
        void *key = (char *)g_intern_string(folder);
        double cpus = quota_cpus(folder);
        if (cpus > 0 && !g_hash_table_contains(quota->throttled_ns, key))
            g_hash_table_insert(quota->throttled_ns, key, GSIZE_TO_POINTER(throttled_ns(folder)));
        if (cpus > 0 && GPOINTER_TO_SIZE(count) == all)
            quota->cpus = MIN(quota->cpus ?: cpus, cpus);
    }
    quota->generation = targets->generation;
    quota->found_ns = now_ns();
}

struct throttling quota_take(struct quota *quota, const struct targets *targets)
{
    if (!quota->throttled_ns)
        quota->throttled_ns = g_hash_table_new(NULL, NULL);
    if (quota->generation != targets->generation && now_ns() - quota->found_ns >= FIND_AGAIN_NS)
        find_cgroups(quota, targets);
    struct throttling most = {0};
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, quota->throttled_ns);
    for (gpointer folder, before; g_hash_table_iter_next(&iterator, &folder, &before);) {
        uint64_t now = throttled_ns(folder);
        if (now > GPOINTER_TO_SIZE(before) + most.ns)
            most = (struct throttling){now - GPOINTER_TO_SIZE(before), folder, quota_cpus(folder)};
        g_hash_table_iter_replace(&iterator, GSIZE_TO_POINTER(now));
    }
    return most;
}

void quota_clear(struct quota *quota)
{
    g_clear_pointer(&quota->throttled_ns, g_hash_table_unref);
}
