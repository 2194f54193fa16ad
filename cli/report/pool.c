#include "cli/report/pool.h"

#include "cli/client/client.h"
#include "profile/pooling.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

/* A file, standard input for "-", or an experiment by its id. */
static int read_input(struct profile *profile, struct pooling *pooling, const char *argument,
                      struct error *error)
{
    if (g_str_equal(argument, "-"))
        return profile_read_pooled(profile, pooling, STDIN_FILENO, "standard input", error);

    auto_fd fd = open(argument, O_RDONLY | O_CLOEXEC);
    int code = errno;
    /* After sudo -u, the working folder may be one that cannot even be searched. */
    if (fd < 0 && (strpbrk(argument, "/.") || g_file_test(argument, G_FILE_TEST_EXISTS)))
        return error_set(error, -code, "cannot open %s: %s", argument, g_strerror(code));
    struct error failure = {""};
    if (fd < 0) {
        struct error cause;
        int status = client_fetch_profile(argument, &fd, &failure, &cause);
        if (status < 0)
            return error_set(error, status, "%s is no file, and as an experiment: %s", argument, cause.text);
    }
    int status = profile_read_pooled(profile, pooling, fd, argument, error);
    if (status == 0 && failure.text[0])
        profile_set_failed(profile, failure.text);
    return status;
}

static int read_into(const struct pool_inputs *pool, struct pooling *pooling, struct profile *profile,
                     struct error *error)
{
    int status = 0;
    for (char *const *input = pool->inputs; *input && status == 0; input++)
        status = read_input(profile, pooling, *input, error);
    for (char *const *id = pool->rounds ? pool->rounds->ids : NULL; id && *id && status == 0; id++) {
        auto_fd fd = -1;
        status = client_fetch_profile(*id, &fd, &(struct error){0}, error)
                     ?: profile_read_pooled(profile, pooling, fd, *id, error);
    }
    return status;
}

static bool can_read_twice(const struct pool_inputs *pool)
{
    struct stat file;
    for (char *const *input = pool->inputs; *input; input++)
        if (g_str_equal(*input, "-") || (stat(*input, &file) == 0 && !S_ISREG(file.st_mode)))
            return false;
    return true;
}

/* Twice, if profile/pooling.h asks for that. */
static int read_all(const struct pool_inputs *pool, struct profile **profile, struct error *error)
{
    g_autoptr(pooling_t) pooling =
        can_read_twice(pool) ? pooling_new(POOLING_EVENTS, POOLING_LEAST_EVENTS) : NULL;
    *profile = profile_new();
    int status = read_into(pool, pooling, *profile, error);
    if (status == 0 && pooling && pooling_plan(pooling)) {
        profile_free(*profile);
        *profile = profile_new();
        status = read_into(pool, pooling, *profile, error);
        pooling_warn(pooling, *profile);
    }
    return status;
}

static void note_rounds(const struct rounds_choice *choice, struct profile *profile)
{
    guint taken = g_strv_length(choice->ids);
    ptr_array_foreach(struct profile_run, run, profile->runs)
        run->from_watch |= g_strv_contains((const char *const *)choice->ids, run->source);
    if (choice->damaged)
        profile_warn(profile, "damaged-rounds", "%s", choice->damaged);
    if (choice->other_builds)
        profile_warn(profile, "other-builds", "%s", choice->other_builds);
    if (taken < choice->matching)
        profile_warn(profile, "some-rounds",
                     "Of %zu rounds, %u were taken at even steps. --rounds takes more.", choice->matching,
                     taken);
}

int pool_open(const struct pool_inputs *inputs, struct pooled *pool, struct error *error)
{
    int status = read_all(inputs, &pool->profile, error) ?: profile_check_repeats(pool->profile, error);
    if (status < 0)
        return status;
    if (inputs->rounds && inputs->rounds->ids)
        note_rounds(inputs->rounds, pool->profile);
    profile_complete_stacks(pool->profile);
    /* It finds which runs are tiers of one service, and so may be of different programs. */
    pool->analysis = (inputs->for_questions ? analysis_new_for_questions : analysis_new)(pool->profile);
    struct error difference;
    if (profile_check_builds(pool->profile, &difference) < 0) {
        if (!inputs->mix_builds)
            return error_set(error, -EINVAL, "%s; compare them with `causalctl diff`%s", difference.text,
                             inputs->how_to_mix ?: "");
        profile_warn(pool->profile, "mixed-builds", "%s, so the gains are averages over both.",
                     difference.text);
    }
    analysis_rank_warnings(pool->analysis);
    return 0;
}

void pool_close(struct pooled *pool)
{
    analysis_free(pool->analysis);
    profile_free(pool->profile);
}
