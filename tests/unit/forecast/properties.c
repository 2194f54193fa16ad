#include "profile/events.h"
#include "tests/unit/forecast/chaos.h"

#include <criterion/criterion.h>
#include <errno.h>

/* With a small alphabet, the same few things happen over and over. */
static struct recording *random_recording(uint32_t seed)
{
    g_autoptr(GRand) chance = g_rand_new_with_seed(seed);
    uint8_t bytes[4096], alphabet[256];
    int letters = 1 << g_rand_int_range(chance, 0, 9), size = g_rand_int_range(chance, 0, 8 << seed % 10);
    for (int i = 0; i < letters; i++)
        alphabet[i] = g_rand_int(chance);
    for (int i = 0; i < size; i++)
        bytes[i] = i < 12 ? g_rand_int(chance) : alphabet[g_rand_int_range(chance, 0, letters)];
    return chaos_recording(bytes, size);
}

Test(any_events, are_played_to_the_end_and_get_sound_answers)
{
    for (uint32_t seed = 0; seed < 1500; seed++) {
        struct recording *recording = random_recording(seed);
        const char *fault = chaos_fault(recording);
        recording_free(recording);
        cr_assert_null(fault, "seed %u: %s", seed, fault);
    }
}

static int decode(const char *text, size_t count, const struct slice *slice, GArray *events)
{
    return events_decode(text, count, slice->start_ns, slice->end_ns, g_array_set_size(events, 0));
}

static bool equal_but_for_ticks(const GArray *decoded, const GArray *events)
{
    for (guint i = 0; i < events->len && i < decoded->len; i++) {
        const struct event *a = &g_array_index(decoded, struct event, i),
                           *b = &g_array_index(events, struct event, i);
        if (a->time_ns > b->time_ns || a->time_ns + 32 <= b->time_ns || a->thread != b->thread ||
            a->object != b->object || a->place != b->place || a->type != b->type || a->detail != b->detail ||
            a->offset != b->offset || a->length != b->length)
            return false;
    }
    return decoded->len == events->len;
}

static void check_codec(const struct slice *slice, GRand *chance)
{
    guint count = slice->events->len;
    for (guint i = 0; i < count; i += 3)
        g_array_index(slice->events, struct event, i).place = g_rand_int(chance);
    for (guint i = 0; i < count; i++) {
        struct event *event = &g_array_index(slice->events, struct event, i);
        if (event->type != EVENT_SENT && event->type != EVENT_RECEIVE && event->type != EVENT_MESSAGE)
            continue;
        event->offset = g_rand_boolean(chance) ? g_rand_int(chance) : 0;
        event->length = g_rand_int(chance) >> i % 32;
    }
    g_autoptr(GArray) events = g_array_new(false, false, sizeof(struct event));
    g_autofree char *text =
        events_encode((struct event *)(void *)slice->events->data, count, slice->start_ns);
    cr_assert_eq(decode(text, count, slice, events), 0);
    cr_assert(equal_but_for_ticks(events, slice->events));
    cr_assert_eq(decode(text, count + 1, slice, events), -EBADMSG);
    cr_assert_eq(events->len, 0);
    if (!count)
        return;
    cr_assert_eq(decode(text, count - 1, slice, events), -EBADMSG);
    cr_assert_eq(decode(text, count,
                        &(struct slice){.start_ns = slice->start_ns, .end_ns = slice->end_ns - 32}, events),
                 -EBADMSG);
    int length = (int)strlen(text);
    g_autofree char *torn = g_strndup(text, g_rand_int_range(chance, 0, length - 4));
    cr_assert_eq(decode(torn, count, slice, events), -EBADMSG);
    /* A few bits of a frame mean nothing. */
    text[g_rand_int_range(chance, 0, length)] ^= (char)(1 << g_rand_int_range(chance, 0, 6));
    cr_assert(decode(text, count, slice, events) == 0 ? equal_but_for_ticks(events, slice->events)
                                                      : !events->len);
}

Test(codec, round_trips_and_refuses_damage)
{
    g_autoptr(GRand) chance = g_rand_new_with_seed(1);
    for (uint32_t seed = 0; seed < 300; seed++) {
        struct recording *recording = random_recording(seed);
        for (guint i = 0; i < MIN(recording->slices->len, 3); i++)
            check_codec(&g_array_index(recording->slices, struct slice, i), chance);
        recording_free(recording);
    }
}

Test(codec, refuses_unknown_types_and_details)
{
    const struct event unknown[] = {{.type = EVENT_TYPES},
                                    {.type = EVENT_ALARM, .detail = ALARM_MESSAGE + 1},
                                    {.type = EVENT_PROGRESS, .detail = TRAPS}};
    g_autoptr(GArray) events = g_array_new(false, false, sizeof(struct event));
    for (size_t i = 0; i < G_N_ELEMENTS(unknown); i++) {
        g_autofree char *text = events_encode(&unknown[i], 1, 0);
        cr_expect_eq(events_decode(text, 1, 0, 100, events), -EBADMSG);
    }
}
