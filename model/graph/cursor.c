#include "model/graph/reader.h"

struct cursor *cursor_of(struct reader *reader, uint32_t thread)
{
    if (reader->cursors[thread])
        return reader->cursors[thread];
    enum thread_role role =
        g_array_index(reader->graph->recording->threads, struct recorded_thread, thread).role;
    struct cursor *cursor = reader->cursors[thread] = g_new(struct cursor, 1);
    *cursor = (struct cursor){.lane = slice_add_lane(reader->slice, thread, role == THREAD_CANDIDATE),
                              .piece = reader->slice->first_piece,
                              .last_sample = NO_SAMPLE,
                              .wake_event = NO_EVENT,
                              .timeouts = NO_STEP,
                              .transfer = NONE,
                              .delivery = NO_STEP};
    return cursor;
}

uint32_t cursor_cut(struct reader *reader, struct cursor *cursor, uint32_t place, enum step_action action)
{
    double run_ns = cursor_cpu_ns(cursor);
    uint32_t index = slice_add_step(reader->slice, cursor->lane, action, reader->now_ns);
    step_at(reader->slice, index)->run_ns = (float)run_ns;
    step_at(reader->slice, index)->recorder_ns = (float)(cursor->cpu_ns - run_ns);
    struct step_facts *facts = facts_at(reader->slice, index);
    facts->from = cursor->from;
    facts->to = cursor->from = place;
    facts->last_sample = cursor->last_sample;
    facts->sample_count = cursor->sample_count;

    lane_of(reader->slice, index)->cpu_ns += run_ns;
    lane_of(reader->slice, index)->recorder_ns += cursor->recorder_ns;
    cursor->gap_ns += run_ns;
    cursor->cpu_ns = cursor->recorder_ns = cursor->sample_count = 0;
    cursor->last_sample = NO_SAMPLE;
    cursor->piece = piece_at(reader->slice, reader->now_ns);
    if (action == STEP_EMIT)
        cursor->timeouts = NO_STEP;
    return index;
}
