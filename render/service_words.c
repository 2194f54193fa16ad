#include "render/service_words.h"

#include "render/words.h"

#include <inttypes.h>
#include <math.h>

#define MOST_OF_IT 50 /* percent */
#define MUCH_OF_IT 20
#define LABEL_CHARACTERS 120

char *service_words_capacity(const struct headroom *headroom)
{
    return g_strdup_printf("%s a second (%s to %s)", words_count(headroom->per_second).text,
                           words_count(headroom->low).text, words_count(headroom->high).text);
}

char *service_words_state(const struct service *service)
{
    const struct headroom *headroom = &service->headroom;
    g_autofree char *capacity = service_words_capacity(headroom);
    GString *text = g_string_new(NULL);
    g_string_printf(text, "The service answers %s requests a second", words_count(service->per_second).text);
    if (!isfinite(headroom->per_second))
        return g_string_free(g_string_append(text, ". The recording does not show its capacity."), false);
    g_string_append_printf(text, ", and has a capacity of %s: %.1f times this load.", capacity,
                           headroom->per_second / service->per_second);
    if (headroom->limit)
        g_string_append_printf(text, " What saturates first: %s.", headroom->limit);
    if (round(10 * headroom->others) > 0)
        g_string_append_printf(text, " Other programs take %.1f CPUs there.", headroom->others);
    if (service->saturated)
        g_string_append(text, " Its clients ask again as soon as they are answered, as a benchmark's do.");
    return g_string_free(text, false);
}

char *service_words_held(const struct held *held)
{
    return g_strdup_printf("Left out: %u %s for %s, a %s%s%s.", held->count,
                           held->count == 1 ? "request" : "requests", held->name,
                           held->holding == HELD_POLL ? "long poll" : "stream",
                           held->ended_by ? " woken by " : "", held->ended_by ?: "");
}

static bool is_query(const struct service_span *span)
{
    static const char *const verbs[] = {"SELECT ", "INSERT ", "UPDATE ", "DELETE FROM ", "WITH "};
    for (size_t i = 0; span->label && i < G_N_ELEMENTS(verbs); i++)
        if (g_ascii_strncasecmp(span->label, verbs[i], strlen(verbs[i])) == 0)
            return true;
    return false;
}

static bool has_line(const struct service_span *span)
{
    return span_place(span)->file && span_place(span)->line;
}

/* "views.py:21", or else the function; or NULL. */
static char *place_of(const struct service_span *span)
{
    const struct profile_sleep *place = span_place(span);
    g_autofree char *file = place->file ? g_path_get_basename(place->file) : NULL;
    if (has_line(span))
        return g_strdup_printf("%s:%" PRId64, file, place->line);
    return place->location ? g_strdup(place->location->function ?: place->location->label) : NULL;
}

static void append_place(GString *text, const struct service_span *span)
{
    g_autofree char *place = place_of(span);
    if (place)
        g_string_append_printf(text, " %s %s", has_line(span) ? "at" : "in", place);
}

/* A statement's start and end say most: its table and its condition. */
static void append_label(GString *text, const char *label)
{
    glong length = g_utf8_strlen(label, -1);
    if (length <= LABEL_CHARACTERS) {
        g_string_append_printf(text, ", `%s`", label);
        return;
    }
    g_autofree char *start = g_utf8_substring(label, 0, LABEL_CHARACTERS / 2);
    g_string_append_printf(text, ", `%s…%s`", start,
                           g_utf8_offset_to_pointer(label, length - LABEL_CHARACTERS / 2));
}

static void append_call(GString *text, const struct service_span *span)
{
    g_string_append(text, is_query(span) ? "the query" : "the call");
    append_place(text, span);
    if (span->label)
        append_label(text, span->label);
    else if (span->address)
        g_string_append_printf(text, " to %s", span->address);
}

static const char *tier_of(const struct service_span *span)
{
    return span->tier ?: "a thread";
}

static void append_wait(GString *text, const struct service_span *span)
{
    const struct profile_sleep *place = span_place(span);
    if (span->spending == SPENT_QUEUED)
        g_string_append_printf(text, "queued for %s", tier_of(span));
    else if (span->spending == SPENT_READY)
        g_string_append_printf(text, "waiting for a CPU in %s", tier_of(span));
    else if (span->spending == SPENT_LOCKED)
        g_string_append_printf(text, "waiting for %s%s", place->variable ? "the lock " : "a lock",
                               place->variable ?: "");
    else if (span->spending == SPENT_UNSEEN)
        g_string_append(text, "beyond the end of a slice of the recording");
    else if (place->awaited)
        g_string_append_printf(text, "waiting for %s", place->awaited);
    else
        g_string_append(text, "asleep");
    if (span->spending == SPENT_QUEUED || span->spending == SPENT_READY || span->spending == SPENT_UNSEEN)
        return;
    if (place->location && !words_is_runtime_lock(place->location))
        append_place(text, span);
    else
        g_string_append_printf(text, " in %s", tier_of(span));
}

static void append_spent(GString *text, const struct call_cost *call)
{
    const struct service_span *span = &call->expense->longest,
                              *most = call->most ? &call->most->longest : NULL;
    if (!most) {
        g_string_append_printf(text, ", spent in %s, which was not recorded",
                               span->address ?: "another tier");
    } else if (most->spending == SPENT_CALLING) {
        g_string_append_printf(text, ", spent in %s, mostly on ", tier_of(most));
        append_call(text, most);
    } else if (most->spending != SPENT_RUNNING) {
        g_string_append(text, ", spent mostly ");
        append_wait(text, most);
    } else if (call->function && call->function_share >= MOST_OF_IT) {
        g_string_append_printf(text, ", spent in %s of %s", call->function, tier_of(most));
    } else {
        g_string_append_printf(text, ", spent in %s", tier_of(most));
        if (call->function && call->function_share >= MUCH_OF_IT)
            g_string_append_printf(text, ", most of all in %s (%.0f%%)", call->function,
                                   call->function_share);
    }
}

static struct phrase how_often(double count)
{
    struct phrase often = {"once a request"};
    if (count < 0.9)
        g_snprintf(often.text, sizeof(often.text), "in %s%% of requests", words_count(100 * count).text);
    else if (count > 1.1)
        g_snprintf(often.text, sizeof(often.text), "%g times a request",
                   count < 10 ? round(10 * count) / 10 : round(count));
    return often;
}

char *service_words_call(const struct call_cost *call, const struct profile_point *point)
{
    const struct expense *expense = call->expense;
    const struct profile_point *own = call->breakdown->endpoint->point;
    GString *text = g_string_new(NULL);
    append_call(text, &expense->longest);
    g_string_append_printf(text, ", %s", how_often(expense->all.count).text);
    if (own != point)
        g_string_append_printf(text, " of %s", own->label);
    g_string_append_printf(text, "%s, %s%s",
                           expense_is_repeated(expense)   ? " (an N+1)"
                           : expense_is_parallel(expense) ? ", side by side"
                                                          : "",
                           words_duration(expense->all.ns / fmin(expense->all.count, 1)).text,
                           expense->all.count > 1.1 ? " in all" : "");
    append_spent(text, call);
    return g_string_free(text, false);
}

char *service_words_span(const struct service_span *span, const char *function)
{
    GString *text = g_string_new(NULL);
    g_autofree char *place = has_line(span) ? place_of(span) : NULL;
    if (span->spending == SPENT_RUNNING)
        g_string_printf(text, "%s runs%s%s", tier_of(span), function ? " " : "", function ?: "");
    else if (span->spending == SPENT_CALLING)
        g_string_printf(text, "%s calls %s", place ?: tier_of(span), span->label ?: span->address ?: "out");
    else
        append_wait(text, span);
    return g_string_free(text, false);
}

char *service_words_cause(const struct cause *cause)
{
    const struct expense *expense = cause->expense;
    const struct service_span *span = &expense->longest;
    GString *text = g_string_new(NULL);
    if (span->spending == SPENT_CALLING) {
        g_string_append(text, "on ");
        append_call(text, span);
    } else if (span->spending == SPENT_RUNNING) {
        g_string_printf(text, "running in %s%s%s", tier_of(span), cause->function ? ", most of all in " : "",
                        cause->function ?: "");
    } else {
        append_wait(text, span);
    }
    if (cause->more_calls && expense->usual.count == 0)
        g_string_append(text, ", which the others do not make");
    else if (cause->more_calls)
        g_string_append_printf(text, ", made %s times where the others make %s",
                               words_count(expense->slow.count).text, words_count(expense->usual.count).text);
    else if (span->spending == SPENT_CALLING)
        g_string_append(text,
                        expense->parts->len ? ", on the way there and back" : ", outside the recording");
    if (cause->behind)
        g_string_append_printf(text, ", behind %s (%.0f%%)", cause->behind->point->label,
                               cause->behind_share);
    if (expense->call && !expense->call->forwards) {
        g_string_append(text, ", for ");
        append_call(text, &expense->call->longest);
    }
    return g_string_free(text, false);
}

char *service_words_outside(const struct outside *outside, bool first)
{
    GString *text = g_string_new(NULL);
    g_string_printf(text, "%s is an outside service, and takes %s of the time that users wait",
                    outside->address, words_percent(outside->share).text);
    if (outside->call && outside->call->longest.label) {
        g_string_append(text, ", most of all for ");
        append_call(text, &outside->call->longest);
    }
    g_string_append(text, first
                              ? ". It is the next to record: add it to the target, or record its host at the "
                                "same time and give both profiles."
                              : ".");
    return g_string_free(text, false);
}

const char *service_words_kind(enum spending spending)
{
    static const char *const kinds[] = {
        [SPENT_QUEUED] = "queued", [SPENT_READY] = "ready",   [SPENT_RUNNING] = "running",
        [SPENT_LOCKED] = "locked", [SPENT_ASLEEP] = "asleep", [SPENT_CALLING] = "calling",
        [SPENT_UNSEEN] = "unseen",
    };
    return kinds[spending];
}
