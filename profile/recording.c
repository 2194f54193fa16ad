#include "profile/recording.h"

static void slice_clear(void *slice)
{
    g_array_unref(((struct slice *)slice)->events);
}

static void command_clear(void *command)
{
    g_clear_pointer(&((struct recorded_command *)command)->written_ns, g_array_unref);
}

static GArray *table_new(size_t row_size, unsigned rows)
{
    return g_array_set_size(g_array_new(false, true, row_size), rows);
}

struct recording *recording_new(void)
{
    struct recording *recording = g_new(struct recording, 1);
    *recording = (struct recording){.cpus = 1,
                                    .threads = table_new(sizeof(struct recorded_thread), 1),
                                    .stacks = table_new(sizeof(uint32_t), 1),
                                    .calls = table_new(sizeof(uint8_t), 1),
                                    .spins = table_new(sizeof(bool), 0),
                                    .traits = table_new(sizeof(uint8_t), 0),
                                    .sockets = table_new(sizeof(struct recorded_socket), 1),
                                    .replies = table_new(sizeof(struct late_reply), 0),
                                    .commands = table_new(sizeof(struct recorded_command), 1),
                                    .points = table_new(sizeof(struct recorded_point), 0),
                                    .slices = table_new(sizeof(struct slice), 0)};
    g_array_set_clear_func(recording->slices, slice_clear);
    g_array_set_clear_func(recording->commands, command_clear);
    return recording;
}

void recording_free(struct recording *recording)
{
    if (!recording)
        return;
    g_array_unref(recording->threads);
    g_array_unref(recording->stacks);
    g_array_unref(recording->calls);
    g_array_unref(recording->spins);
    g_array_unref(recording->traits);
    g_array_unref(recording->sockets);
    g_array_unref(recording->replies);
    g_array_unref(recording->commands);
    g_array_unref(recording->points);
    g_array_unref(recording->slices);
    g_free(recording);
}

int64_t recording_length_ns(const struct recording *recording)
{
    const GArray *slices = recording->slices;
    return g_array_index(slices, struct slice, slices->len - 1).end_ns -
           g_array_index(slices, struct slice, 0).start_ns + 1;
}
