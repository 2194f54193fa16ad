/* Each carry_ function writes when packing and reads when opening, so that the two cannot drift apart. */
#include "model/replay/parcel.h"

#include <string.h>

#define TICK_NS 32 /* most times are multiples, so the remainders compress to nothing */

_Static_assert(sizeof(struct recording) == 8 + 6 * sizeof(GArray *), "carry_recording() lacks a new member");
_Static_assert(sizeof(struct slice) == 40 + sizeof(struct recorder_costs),
               "carry_slice() lacks a new member");
_Static_assert(sizeof(struct event) == 24, "carry_events() lacks a new member");

struct carrier {
    GArray *out;
    const uint8_t *in; /* NULL when packing */
};

/* For what holds no pointer, and so looks the same to WebAssembly. */
static void carry_bytes(struct carrier *carrier, void *bytes, size_t size)
{
    if (!carrier->in) {
        g_array_append_vals(carrier->out, bytes, size);
    } else if (size) {
        memcpy(bytes, carrier->in, size);
        carrier->in += size;
    }
}

/* Returns the number that is in the parcel. */
static uint64_t carry_number(struct carrier *carrier, uint64_t number)
{
    uint64_t carried = 0;
    for (uint8_t byte = 0x80, shift = 0; byte >= 0x80; shift += 7, number >>= 7) {
        byte = number < 0x80 ? (uint8_t)number : (uint8_t)(number | 0x80);
        carry_bytes(carrier, &byte, 1);
        carried |= (uint64_t)(byte & 0x7f) << shift;
    }
    return carried;
}

#define CARRY(carrier, member) carry_bytes(carrier, &(member), sizeof(member))

static void *carry_length(struct carrier *carrier, GArray **array, guint row_size)
{
    if (!*array)
        *array = g_array_new(false, true, row_size);
    return g_array_set_size(*array, (guint)carry_number(carrier, (*array)->len))->data;
}

static void carry_table(struct carrier *carrier, GArray **table, guint row_size)
{
    void *rows = carry_length(carrier, table, row_size);
    carry_bytes(carrier, rows, (size_t)(*table)->len * row_size);
}

/* Column by column, which compresses best. */
static void carry_events(struct carrier *carrier, struct event *first, const struct event *end,
                         int64_t time_ns)
{
    for (struct event *event = first; event < end; time_ns = event++->time_ns) {
        uint64_t gap_ns = (uint64_t)(event->time_ns - time_ns);
        uint64_t ticks = carry_number(carrier, 2 * (gap_ns / TICK_NS) + (gap_ns % TICK_NS != 0));
        gap_ns = ticks / 2 * TICK_NS + (ticks % 2 ? carry_number(carrier, gap_ns % TICK_NS) : 0);
        event->time_ns = time_ns + (int64_t)gap_ns;
    }
    for (struct event *event = first; event < end; event++) {
        CARRY(carrier, event->type);
        CARRY(carrier, event->detail);
    }
    for (struct event *event = first; event < end; event++)
        event->thread = (uint32_t)carry_number(carrier, event->thread);
    for (struct event *event = first; event < end; event++)
        event->object = (uint32_t)carry_number(carrier, event->object);
    for (struct event *event = first; event < end; event++)
        event->place = (uint32_t)carry_number(carrier, event->place);
}

static void carry_slice(struct carrier *carrier, struct slice *slice)
{
    CARRY(carrier, slice->use);
    CARRY(carrier, slice->probed);
    CARRY(carrier, slice->start_ns);
    CARRY(carrier, slice->end_ns);
    CARRY(carrier, slice->costs);
    CARRY(carrier, slice->throttled_ns);
    struct event *events = carry_length(carrier, &slice->events, sizeof(*events));
    if (slice->events->len)
        carry_events(carrier, events, events + slice->events->len, slice->start_ns);
}

static void carry_recording(struct carrier *carrier, struct recording *recording)
{
    CARRY(carrier, recording->cpus);
    CARRY(carrier, recording->whole);
    GArray *tables[] = {recording->threads, recording->stacks, recording->calls, recording->spins,
                        recording->points};
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++)
        carry_table(carrier, &tables[i], g_array_get_element_size(tables[i]));
    struct slice *slices = carry_length(carrier, &recording->slices, sizeof(*slices));
    for (guint i = 0; i < recording->slices->len; i++)
        carry_slice(carrier, &slices[i]);
}

static void carry_panel(struct carrier *carrier, struct panel *panel)
{
    CARRY(carrier, panel->member_count);
    CARRY(carrier, panel->path_count);
    CARRY(carrier, panel->point_count);
    if (carrier->in) {
        panel->members = g_new0(struct panel_member, panel->member_count);
        panel->shortenable = g_new0(bool, panel->path_count);
    }
    carry_bytes(carrier, panel->shortenable, panel->path_count);
    for (uint32_t i = 0; i < panel->member_count; i++) {
        struct panel_member *member = &panel->members[i];
        if (carrier->in)
            member->recording = recording_new();
        CARRY(carrier, member->first_path);
        CARRY(carrier, member->points);
        carry_recording(carrier, (struct recording *)member->recording);
    }
}

static void carry_subject(struct carrier *carrier, struct parcel_subject *subject)
{
    CARRY(carrier, subject->effect);
    carry_table(carrier, &subject->excused, sizeof(bool));
    uint32_t *paths = carry_length(carrier, &subject->paths, sizeof(*paths));
    for (uint32_t i = 0, last = 0; i < subject->paths->len; last = paths[i++])
        paths[i] = last + (uint32_t)carry_number(carrier, paths[i] - last);
}

static void carry_parcel(struct carrier *carrier, struct parcel *parcel)
{
    carry_panel(carrier, &parcel->panel);
    struct parcel_subject *subjects = carry_length(carrier, &parcel->subjects, sizeof(*subjects));
    for (guint i = 0; i < parcel->subjects->len; i++)
        carry_subject(carrier, &subjects[i]);
}

GArray *parcel_pack(const struct parcel *parcel)
{
    struct carrier carrier = {.out = g_array_new(false, false, 1)};
    struct parcel unchanged = *parcel;
    carry_parcel(&carrier, &unchanged);
    return carrier.out;
}

struct parcel parcel_open(const uint8_t *bytes)
{
    struct parcel parcel = {0};
    carry_parcel(&(struct carrier){.in = bytes}, &parcel);
    for (uint32_t i = 0; i < parcel.panel.member_count; i++) {
        struct panel_member *member = &parcel.panel.members[i];
        member->forecast = forecast_new(member->recording);
        member->spins = spins_new(member->forecast);
    }
    panel_convene(&parcel.panel);
    return parcel;
}
