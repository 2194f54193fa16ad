#include "daemon/worker/location/managed.h"

#include <fnmatch.h>

#define MOST_ANSWERS 200000 /* for a process; then they are asked for anew */
/* Nothing in a bare address shows that its code was replaced, so this is how long the old name can last. */
#define ADDRESS_ANSWERS_LAST_NS (20 * NS_PER_MS)

struct answer {
    struct managed_frame frame;
    int64_t until_ns;
    guint count;
    struct site *sites[];
};

bool managed_names(const struct process *process, const struct mapping *mapping)
{
    return mapping && process->runtime && process->space->attached && !mapping->module && !mapping->probes &&
           process->runtime->language->reader->names_addresses;
}

static void remember(struct sites *sites, struct runtime *runtime, struct managed_frame frame,
                     GVariant *places, int64_t time_ns)
{
    int64_t lasts_ns =
        frame.is_address ? ADDRESS_ANSWERS_LAST_NS : runtime->language->reader->answers_last_ns;
    guint count = MIN(g_variant_n_children(places), PLACES_PER_FRAME);
    struct answer *answer = g_malloc(sizeof(*answer) + count * sizeof(struct site *));
    *answer = (struct answer){frame, lasts_ns ? time_ns + lasts_ns : INT64_MAX, count};
    for (guint i = 0; i < count; i++) {
        struct managed_place place;
        g_variant_get_child(places, i, "(u&sm&suum&su)", &place.role, &place.function, &place.file,
                            &place.line, &place.decl_line, &place.full_name, &place.class_digest);
        answer->sites[i] = sites_managed(sites, runtime->language, place, false);
    }
    g_hash_table_add(runtime->answers, answer);
}

static bool has_frame(const GArray *frames, struct managed_frame frame)
{
    for (guint i = frames->len; i--;)
        if (memcmp(&g_array_index(frames, struct managed_frame, i), &frame, sizeof(frame)) == 0)
            return true;
    return false;
}

static bool has_managed_frame(const struct sample_record *record)
{
    for (size_t at = 0; at < record->depth;)
        if (!managed_next(record, &at).is_address)
            return true;
    return false;
}

static GArray *frames_to_ask(const struct process *process, const struct sample_record *record,
                             int64_t time_ns)
{
    GArray *frames = g_array_new(false, false, sizeof(struct managed_frame));
    for (size_t at = 0; at < record->depth;) {
        struct managed_frame frame = managed_next(record, &at);
        if (frame.is_address && !managed_names(process, space_find_code(process->space, frame.code)))
            continue;
        const struct answer *answer = g_hash_table_lookup(process->runtime->answers, &frame);
        if ((!answer || answer->until_ns <= time_ns) && !has_frame(frames, frame))
            g_array_append_val(frames, frame);
    }
    return frames;
}

void managed_learn(struct sites *sites, struct process *process, const struct sample_record *record)
{
    /* It may have ended before its mappings were read. */
    struct runtimes *runtimes = &sites->session->targets.runtimes;
    if (!process->runtime && runtimes->foreseen && has_managed_frame(record))
        process->runtime = runtime_new(runtimes, runtimes->foreseen, process->pid);
    struct runtime *runtime = process->runtime;
    if (!runtime || (runtime->language != runtimes->foreseen && !process->space->attached))
        return;
    if (g_hash_table_size(runtime->answers) > MOST_ANSWERS)
        g_hash_table_remove_all(runtime->answers);
    int64_t time_ns = sites->session->tracer->hooks & HOOKS_STACKS ? record->time_ns : now_ns();
    g_autoptr(GArray) frames = frames_to_ask(process, record, time_ns);
    g_autoptr(GVariant) names = frames->len ? runtime_name(runtime, process->space, frames, time_ns) : NULL;
    /* An answer that has run out is still the best for a process that has ended since. */
    for (guint i = 0; names && i < frames->len; i++) {
        g_autoptr(GVariant) maybe = g_variant_get_child_value(names, i);
        g_autoptr(GVariant) places = g_variant_get_maybe(maybe);
        struct managed_frame frame = g_array_index(frames, struct managed_frame, i);
        if (places)
            remember(sites, runtime, frame, places, time_ns);
        else
            g_hash_table_remove(runtime->answers, &frame);
    }
}

void managed_append(struct sites *sites, const struct process *process, struct managed_frame frame,
                    GPtrArray *stack)
{
    const struct runtime *runtime = process->runtime;
    const struct answer *answer = runtime ? g_hash_table_lookup(runtime->answers, &frame) : NULL;
    if (!answer && process->born_ns && sites->session->targets.runtimes.foreseen)
        sites->session->targets.runtimes.missed_ns = now_ns();
    if (!answer)
        g_ptr_array_add(stack, sites_at(sites, NULL, 0));
    for (guint i = 0; answer && i < answer->count; i++) {
        answer->sites[i]->sightings++;
        g_ptr_array_add(stack, answer->sites[i]);
    }
}

static const char *thread_activity(const struct language *language, const char *thread)
{
    for (const struct activity *row = language->activities; row && row->name; row++)
        if (row->thread && fnmatch(row->thread, thread, 0) == 0)
            return row->name;
    return NULL;
}

void managed_settle(struct sites *sites, const struct process *process, const char *thread, GPtrArray *stack)
{
    if (!process->runtime || !stack->len)
        return;
    const struct language *language = process->runtime->language;
    const char *activity = thread_activity(language, thread);
    if (activity) {
        g_ptr_array_insert(stack, 0,
                           sites_managed(sites, language,
                                         (struct managed_place){PLACE_ACTIVITY, .function = activity},
                                         false));
        return;
    }
    struct site **innermost = NULL;
    for (guint i = 0; i < stack->len; i++) {
        struct site **site = (struct site **)&stack->pdata[i];
        if ((*site)->in_scope && (*site)->managed)
            return;
        /* A program that embeds the runtime is no caller to blame. */
        if ((*site)->in_scope)
            break;
        innermost = innermost || !(*site)->managed ? innermost : site;
        if ((*site)->role == PLACE_DISPATCH)
            break;
    }
    if (innermost)
        *innermost = sites_stand_in(sites, language, *innermost);
}
