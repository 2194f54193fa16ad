#include "daemon/worker/location/stacks.h"

#include <string.h>

struct frame_key {
    const void *module, *function, *file, *outer, *full_name;
    uint32_t line;
    uint16_t spins, in_scope; /* a library's function is in scope where it stands in for the application */
    uint64_t copy; /* of inlined Go code, since only its address tells whether it runs under a lock */
};

struct stack_key {
    char thread[COMM_SIZE];
    uint32_t frames[STACK_MAX_FRAMES];
};

void stacks_init(struct stacks *stacks, struct writer *writer)
{
    *stacks = (struct stacks){
        .writer = writer, .frames = tally_new(), .counts = tally_new(), .cpu_ns = tally_new()};
}

void stacks_clear(struct stacks *stacks)
{
    g_hash_table_unref(stacks->frames);
    g_hash_table_unref(stacks->counts);
    g_hash_table_unref(stacks->cpu_ns);
}

uint32_t stacks_frame(struct stacks *stacks, struct site *site)
{
    if (site->frame)
        return site->frame;
    const struct place *place = &site->place;
    bool inlined = site->outer && site->outer != place->function;
    uint64_t copy = inlined && site->module->is_go && site_takes_sample(site) ? site->address : 0;
    g_autoptr(GBytes) key = g_bytes_new(&(struct frame_key){site->module, place->function, place->file,
                                                            site->outer, site->full_name, place->line,
                                                            place->spins, site_takes_sample(site), copy},
                                        sizeof(struct frame_key));
    site->frame = GPOINTER_TO_UINT(g_hash_table_lookup(stacks->frames, key));
    if (site->frame)
        return site->frame;
    site->frame = g_hash_table_size(stacks->frames) + 1;
    g_hash_table_insert(stacks->frames, g_bytes_ref(key), GUINT_TO_POINTER(site->frame));
    json_t *module =
        writer_module(stacks->writer, site->managed ?: site->module, site->managed || site->in_scope);
    writer_add(stacks->writer,
               json_pack("{ss si so so so so sI sb so* so* so* ss* so*}", "type", "frame", "id", site->frame,
                         "function", json_text(place->function), "file", json_text(place->file), "line",
                         json_line(place->line), "module", module, "address", (json_int_t)site->address,
                         "in_scope", site_takes_sample(site), "outer",
                         inlined ? json_text(site->outer) : NULL, "spins", place->spins ? json_true() : NULL,
                         "end",
                         place->file || site->managed ? NULL : json_integer((json_int_t)place->extent.high),
                         "full_name", site->full_name, "library",
                         site->role == PLACE_LIBRARY || site->role == PLACE_DISPATCH ? json_true() : NULL));
    return site->frame;
}

void stacks_add(struct stacks *stacks, const struct stack *stack, uint64_t count, uint64_t period_ns)
{
    struct stack_key key;
    memcpy(key.thread, stack->thread, sizeof(key.thread));
    for (size_t i = 0; i < stack->depth; i++)
        key.frames[i] = stacks_frame(stacks, stack->frames[i]);
    if (!stack->depth)
        return;
    size_t size = offsetof(struct stack_key, frames) + stack->depth * sizeof(uint32_t);
    tally_add(stacks->counts, &key, size, count);
    tally_add(stacks->cpu_ns, &key, size, count * period_ns);
}

void stacks_write(struct stacks *stacks)
{
    HASH_FOR_EACH(stacks->counts, bytes, count) {
        gsize size;
        const struct stack_key *key = g_bytes_get_data(bytes, &size);
        gsize period_ns =
            GPOINTER_TO_SIZE(g_hash_table_lookup(stacks->cpu_ns, bytes)) / GPOINTER_TO_SIZE(count);
        json_t *frames = json_array();
        for (size_t i = 0; i < (size - offsetof(struct stack_key, frames)) / sizeof(uint32_t); i++)
            json_array_append_new(frames, json_integer(key->frames[i]));
        writer_add(stacks->writer,
                   json_pack("{ss so so sI sI}", "type", "stack", "thread", json_text(key->thread), "frames",
                             frames, "count", (json_int_t)GPOINTER_TO_SIZE(count), "period_ns",
                             (json_int_t)period_ns));
    }
    g_hash_table_remove_all(stacks->counts);
    g_hash_table_remove_all(stacks->cpu_ns);
}
