#include "profile/concerns.h"

#include "base/json.h"

enum reach {
    REACH_ALL,    /* any answer may change */
    REACH_TRIALS, /* a forecast is not affected */
    REACH_LINES,  /* whole functions are not */
    REACH_NONE,
    REACH_DELAY,
};

struct concern {
    const char *code;
    enum reach reach;
};

/* In order of importance. The row without a code stands for all that are not listed. */
static const struct concern concerns[] = {
    /* There is no answer, or only a part of the run. */
    {"failed", REACH_ALL},
    {"no-results", REACH_ALL},
    {"unfinished", REACH_ALL},
    {"truncated", REACH_ALL},
    {"damaged-recording", REACH_ALL},
    {"no-requests", REACH_ALL},
    {"mixed-builds", REACH_ALL},
    {"beyond-capacity", REACH_ALL},
    /* The gains may be false. */
    {"idle-wait", REACH_ALL},
    {"idle-target", REACH_TRIALS},
    {"poor-fidelity", REACH_ALL},
    {"no-socket-events", REACH_ALL},
    {"probe-refused", REACH_ALL},
    {"brief-processes", REACH_ALL},
    {"unclear-load", REACH_ALL},
    {"unseen-tasks", REACH_ALL},
    {"busy-peer", REACH_ALL},
    {"hot-progress-point", REACH_TRIALS},
    {"outside-bottleneck", REACH_TRIALS},
    {"latency-unpaired", REACH_TRIALS},
    {"spinning-unprobed", REACH_TRIALS},
    {"held-sleepers", REACH_TRIALS},
    {"threads-misplaced", REACH_TRIALS},
    {"methods-disagree", REACH_ALL},
    {NULL, REACH_ALL},
    /* They are rough. */
    {"managed-code-untried", REACH_TRIALS},
    {"hot-hooks", REACH_TRIALS},
    {"short-rounds", REACH_TRIALS},
    {"calls-unprobed", REACH_TRIALS},
    {"noisy", REACH_ALL},
    {"few-samples", REACH_ALL},
    {"short-recording", REACH_ALL},
    {"few-progress-events", REACH_TRIALS},
    {"no-debug-info", REACH_LINES},
    /* There is less evidence than was asked for. */
    {"unchecked-forecast", REACH_ALL},
    {"void-trials", REACH_TRIALS},
    {"stall-cap", REACH_TRIALS},
    {"outsiders-waiting", REACH_TRIALS},
    {"brake-refused", REACH_TRIALS},
    {"throttled", REACH_TRIALS},
    {"too-many-threads", REACH_TRIALS},
    {"change-missed", REACH_TRIALS},
    {"cpu-stolen", REACH_TRIALS},
    {"paused", REACH_TRIALS},
    {"wild-trials", REACH_TRIALS},
    {"probes-changed", REACH_TRIALS},
    {"damaged-rounds", REACH_ALL},
    {"lost-records", REACH_ALL},
    {"target-ended", REACH_ALL},
    {"not-held", REACH_NONE},
    {"calls-too-hot", REACH_NONE},
    {"waiting-for-turn", REACH_DELAY},
    {"waiting-for-code", REACH_DELAY},
    {"no-progress-yet", REACH_DELAY},
};

static const struct concern *concern_of(const char *code)
{
    const struct concern *unlisted = NULL;
    for (const struct concern *concern = concerns; concern < concerns + G_N_ELEMENTS(concerns); concern++) {
        if (g_strcmp0(concern->code, code) == 0)
            return concern;
        unlisted = concern->code ? unlisted : concern;
    }
    return unlisted;
}

bool concerns_is_note(const char *code, struct footing footing)
{
    enum reach reach = concern_of(code)->reach;
    return !(reach == REACH_ALL || (reach == REACH_TRIALS && footing.trials) ||
             (reach == REACH_LINES && footing.lines));
}

bool concerns_is_delay(const char *code)
{
    return concern_of(code)->reach == REACH_DELAY;
}

static int most_important_first(const void *left, const void *right)
{
    const struct profile_warning *const *a = left, *const *b = right;
    return (*a)->is_note - (*b)->is_note ?: (int)(concern_of((*a)->code) - concern_of((*b)->code));
}

void concerns_rank(struct profile *profile, bool rests_on_trials)
{
    struct footing footing = {.trials = rests_on_trials};
    ptr_array_foreach(const struct profile_run, run, profile->runs)
        footing.lines |=
            g_str_equal(json_member_text(json_object_get(run->header, "options"), "mode"), "line");
    ptr_array_foreach(struct profile_warning, warning, profile->warnings.rows)
        warning->is_note = concerns_is_note(warning->code, footing);
    g_ptr_array_sort(profile->warnings.rows, most_important_first);
}
