#include "cli/report/rounds.h"

#include "base/span.h"
#include "base/spec.h"
#include "base/text.h"
#include "profile/profile.h"

#include <fnmatch.h>

#define COMM_BYTES 15
#define LISTED 5 /* builds or targets, in a message */

void rounds_request_clear(struct rounds_request *request)
{
    char *texts[] = {request->container, request->pod,   request->unit,  request->cgroup,
                     request->comm,      request->watch, request->since, request->build};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        g_free(texts[i]);
}

void rounds_choice_clear(struct rounds_choice *choice)
{
    g_strfreev(choice->ids);
    g_free(choice->other_builds);
    g_free(choice->damaged);
    *choice = (struct rounds_choice){0};
}

bool rounds_are_wanted(const struct rounds_request *request)
{
    return request->unit || request->cgroup || request->comm || request->container || request->pod ||
           request->watch;
}

int rounds_check(const struct rounds_request *request, struct error *error)
{
    int64_t since_ns;
    if (!rounds_are_wanted(request) && (request->since || request->build || request->most))
        return error_set(error, -EINVAL,
                         "--since, --build and --rounds need --unit, --cgroup, --comm or --watch");
    if (!!request->unit + !!request->cgroup + !!request->comm + !!request->container + !!request->pod > 1)
        return error_set(error, -EINVAL, "name just one of --unit, --cgroup, --comm, --container and --pod");
    if (request->most < 0 || request->most > PROFILE_MAX_RUNS)
        return error_set(error, -EINVAL, "--rounds must lie between 1 and %d", PROFILE_MAX_RUNS);
    return request->since ? span_parse(request->since, &since_ns, error) : 0;
}

static bool fits(const char *given, const char *name)
{
    return g_str_equal(given, name) || fnmatch(given, name, FNM_NOESCAPE) == 0;
}

static bool is_cgroup(const char *given, const char *name)
{
    g_autofree char *path = g_canonicalize_filename(given, "/");
    return text_glob_ends(path, name) ||
           (g_str_has_prefix(path, "/sys/fs/cgroup/") &&
            (g_str_has_suffix(path, name) || text_glob_ends(path + strlen("/sys/fs/cgroup"), name)));
}

/* Names and globs are as in a watch file. A unit may have been watched by its cgroup. */
static bool is_meant(const struct rounds_request *request, const json_t *round)
{
    const char *kind = json_member_text(round, "kind"), *name = json_member_text(round, "name");
    g_autofree char *unit = spec_unit_name(request->unit ?: "");
    g_autofree char *last = g_path_get_basename(name);
    return (!request->watch || g_str_equal(request->watch, json_member_text(round, "watch"))) &&
           (!request->unit || (!g_str_equal(kind, "comm") && fits(unit, last))) &&
           (!request->cgroup || (g_str_equal(kind, "cgroup") && is_cgroup(request->cgroup, name))) &&
           (!request->container ||
            (g_str_equal(kind, "container") && text_glob_ends(request->container, name))) &&
           (!request->pod || (g_str_equal(kind, "pod") && text_glob_ends(request->pod, name))) &&
           (!request->comm || (g_str_equal(kind, "comm") &&
                               (strncmp(request->comm, name, COMM_BYTES) == 0 || fits(request->comm, name))));
}

static bool is_recent(const struct rounds_request *request, const json_t *round)
{
    int64_t since_ns;
    return !request->since || (span_parse(request->since, &since_ns, &(struct error){0}) == 0 &&
                               json_member_integer(round, "age_ns") <= since_ns);
}

/* Of the rounds with each value of a key, the newest; and those newest first. */
static GPtrArray *newest_of_each(const GPtrArray *rounds, const char *key)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    GPtrArray *newest = g_ptr_array_new();
    for (guint i = rounds->len; i-- > 0;)
        if (g_hash_table_add(seen, (char *)json_member_text(rounds->pdata[i], key)))
            g_ptr_array_add(newest, rounds->pdata[i]);
    return newest;
}

static char *list_targets(const GPtrArray *rounds)
{
    g_autoptr(GPtrArray) targets = newest_of_each(rounds, "target");
    GString *text = g_string_new(NULL);
    for (guint i = 0; i < MIN(targets->len, LISTED); i++)
        g_string_append_printf(text, "%s--%s", i ? ", " : "", json_member_text(targets->pdata[i], "target"));
    return g_string_free(g_string_append(text, targets->len > LISTED ? " and more" : ""), FALSE);
}

static char *list_builds(const GPtrArray *rounds)
{
    g_autoptr(GPtrArray) builds = newest_of_each(rounds, "build");
    GString *text = g_string_new(NULL);
    for (guint i = 0; i < MIN(builds->len, LISTED); i++) {
        g_string_append_printf(text, "%s%.12s (last at %.16s UTC)", i ? ", " : "",
                               json_member_text(builds->pdata[i], "build"),
                               json_member_text(builds->pdata[i], "started"));
    }
    return g_string_free(g_string_append(text, builds->len > LISTED ? " and more" : ""), FALSE);
}

static int explain_none(const GPtrArray *all, const GPtrArray *meant, const char *since, struct error *error)
{
    g_autofree char *targets = list_targets(all);
    if (meant->len)
        return error_set(error, -ENOENT, "it has no round from the last %s; its last was at %.16s UTC", since,
                         json_member_text(meant->pdata[meant->len - 1], "started"));
    if (all->len)
        return error_set(error, -ENOENT, "no round of it is kept; there are rounds of %s", targets);
    return error_set(error, -ENOENT,
                     "no watch has finished a round yet; see `causalctl watch list`, and causald(8)");
}

/* Instances of one service are pooled, and different programs are not. */
static int check_one_program(const struct rounds_request *request, const GPtrArray *rounds,
                             struct error *error)
{
    g_autoptr(GPtrArray) targets = newest_of_each(rounds, "target");
    g_autoptr(GPtrArray) builds = newest_of_each(targets, "build");
    g_autofree char *names = list_targets(rounds);
    if (builds->len > 1 && !request->build && !request->mix_builds)
        return error_set(error, -EINVAL, "its targets run different programs or builds; choose one of %s",
                         names);
    return 0;
}

static char **spread(const GPtrArray *rounds, guint most)
{
    guint count = MIN(rounds->len, most);
    char **ids = g_new0(char *, count + 1);
    for (guint i = 0; i < count; i++)
        ids[count - 1 - i] = g_strdup(
            json_member_text(rounds->pdata[rounds->len - 1 - (size_t)i * rounds->len / count], "id"));
    return ids;
}

static int choose_build(const struct rounds_request *request, const GPtrArray *rounds,
                        struct rounds_choice *choice, struct error *error)
{
    const char *build = request->build ?: json_member_text(rounds->pdata[rounds->len - 1], "build");
    g_autoptr(GPtrArray) taken = g_ptr_array_new(), others = g_ptr_array_new();
    for (guint i = 0; i < rounds->len; i++) {
        bool is_it = g_str_has_prefix(json_member_text(rounds->pdata[i], "build"), build);
        g_ptr_array_add(is_it || (request->mix_builds && !request->build) ? taken : others, rounds->pdata[i]);
    }
    g_autofree char *builds = list_builds(others);
    if (!taken->len)
        return error_set(error, -ENOENT, "it has no round of build %s, but of %s", build, builds);
    *choice = (struct rounds_choice){spread(taken, request->most ?: ROUNDS_USUAL), taken->len, NULL, NULL};
    if (others->len && !request->build)
        choice->other_builds =
            g_strdup_printf("This is build %.12s. Rounds of other builds were left out, and "
                            "--build picks one of those: %s.",
                            build, builds);
    return 0;
}

static int choose_among(const struct rounds_request *request, const json_t *rounds,
                        struct rounds_choice *choice, struct error *error)
{
    g_autoptr(GPtrArray) all = g_ptr_array_new(), meant = g_ptr_array_new(), recent = g_ptr_array_new();
    json_foreach(round, rounds) {
        if (*json_member_text(round, "target"))
            g_ptr_array_add(all, round);
        if (!is_meant(request, round))
            continue;
        g_ptr_array_add(meant, round);
        if (is_recent(request, round))
            g_ptr_array_add(recent, round);
    }
    if (!recent->len)
        return explain_none(all, meant, request->since, error);
    return check_one_program(request, recent, error) ?: choose_build(request, recent, choice, error);
}

/* Every round had a recording when it was kept. */
static bool is_sound(const char *id, report_fetch_fn *fetch)
{
    struct error error;
    auto_fd fd = -1;
    auto_profile profile = profile_new();
    return fetch(id, &fd, &error, &error) == 0 && profile_read(profile, fd, id, &error) == 0 &&
           profile->runs->len && ((struct profile_run *)profile->runs->pdata[0])->recording;
}

/* Takes those of the chosen rounds off the list that are damaged, and returns whether there was one. */
static bool drop_damaged(char *const *ids, json_t *rounds, report_fetch_fn *fetch, GString *damaged)
{
    size_t before = damaged->len;
    for (size_t i = json_array_size(rounds); i-- > 0;) {
        json_t *round = json_array_get(rounds, i);
        const char *id = json_member_text(round, "id");
        if (json_member_true(round, "sound") || !g_strv_contains((const char *const *)ids, id))
            continue;
        json_object_set_new(round, "sound", json_true());
        if (is_sound(id, fetch))
            continue;
        g_string_append_printf(damaged, "%s%s", damaged->len ? ", " : "", id);
        json_array_remove(rounds, i);
    }
    return damaged->len > before;
}

int rounds_choose(const struct rounds_request *request, report_list_fn *list, report_fetch_fn *fetch,
                  struct rounds_choice *choice, struct error *error)
{
    auto_json rounds = NULL;
    g_autoptr(GString) damaged = g_string_new(NULL);
    int status = list(&rounds, error) ?: choose_among(request, rounds, choice, error);
    while (status == 0 && drop_damaged(choice->ids, rounds, fetch, damaged)) {
        rounds_choice_clear(choice);
        if (choose_among(request, rounds, choice, error) < 0)
            return error_set(error, -EBADMSG, "the profiles of all those rounds are damaged: %s",
                             damaged->str);
    }
    if (damaged->len)
        choice->damaged = g_strdup_printf("Rounds whose profile is damaged were left out: %s. `causalctl "
                                          "experiment remove ID` deletes one.",
                                          damaged->str);
    return status;
}
