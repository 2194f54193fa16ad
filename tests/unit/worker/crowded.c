/* On a host with no idle CPU, all reading is slow. The result must be whole all the same. */
#include "tests/unit/worker/fake.h"

#include <criterion/parameterized.h>

#define SECOND "'progress': ['tick'], 'duration_ns': 1000000000"

static int64_t replayed_ms(void)
{
    auto_json slices = fake_records("slice");
    int64_t sum_ns = 0;
    json_foreach(slice, slices)
        if (g_str_equal(json_member_text(slice, "use"), "replayed"))
            sum_ns += json_member_integer(slice, "end_ns") - json_member_integer(slice, "start_ns");
    return sum_ns / NS_PER_MS;
}

static void wake_when_hooked(void)
{
    fake.idle = !fake.hooked_ms;
}

/* One that is idle at first shows its code only later. */
ParameterizedTestParameters(crowded, reading_takes_nothing_from_a_recording)
{
    static bool late[] = {false, true};
    return cr_make_param_array(bool, late, G_N_ELEMENTS(late));
}

ParameterizedTest(const bool *late, crowded, reading_takes_nothing_from_a_recording)
{
    fake.reading_ms = 2000;
    fake.every_ms = *late ? wake_when_hooked : NULL;
    fake_run("{'method': 'forecast', " SECOND "}");
    cr_expect_str_eq(fake_end("state"), "finished");
    cr_expect(replayed_ms() > 950 && replayed_ms() <= 1000, "%d", (int)replayed_ms());
    cr_expect_eq(fake_warned("no-progress-yet"), 0);
}

Test(crowded, reading_takes_nothing_from_trials)
{
    fake.reading_ms = 4000;
    fake_run("{" TRY_HOT "}");
    cr_expect_float_eq(fake_gain("hot", 0), 30, 0.5);
}

static unsigned whole_stacks_ms, cut_stacks_ms;

static void look_for_tables(void)
{
    struct process_entry process;
    static struct space_entry space;
    static struct table_chunk chunk;
    if (!fake.tracer || !fake.tracer->recorder->recording)
        return;
    cr_assert_eq(tracer_read(fake.tracer, MAP_PROCESSES, &fake_actor.pid, &process), 0);
    cr_assert_eq(tracer_read(fake.tracer, MAP_SPACES, &process.space, &space), 0);
    bool whole = true;
    for (const struct mapping_entry *mapping = space.mappings; mapping->start != UINT64_MAX; mapping++)
        whole &= tracer_read(fake.tracer, MAP_CHUNKS, &(struct chunk_key){TABLE_UNWIND, mapping->module, 0},
                             &chunk) == 0;
    ++*(whole ? &whole_stacks_ms : &cut_stacks_ms);
}

Test(crowded, the_first_sleep_of_a_target_without_samples_can_be_unwound)
{
    fake.idle = true;
    fake.every_ms = look_for_tables;
    fake_run("{'method': 'forecast'}");
    cr_expect(whole_stacks_ms && !cut_stacks_ms, "%u and %u", whole_stacks_ms, cut_stacks_ms);
}

ParameterizedTestParameters(crowded, only_a_launched_command_without_a_bound_gives_way_to_the_worker)
{
    static int cases[] = {0, 1, 2, 3};
    return cr_make_param_array(int, cases, G_N_ELEMENTS(cases));
}

ParameterizedTest(const int *each, crowded, only_a_launched_command_without_a_bound_gives_way_to_the_worker)
{
    bool bounded = *each / 2;
    fake.launched = *each % 2;
    fake_run(bounded ? "{'method': 'forecast', 'max_slowdown_pct': 10, " SECOND "}" : "{" TRY_HOT "}");
    cr_expect_eq(fake.hurries, fake.launched && !bounded);
}

#define GONE_PID (1 << 22) /* beyond the kernel's limit */

static void start_a_program_that_is_gone_unread(void)
{
    fake_kernel_event(RECORD_FORK, GONE_PID, fake_actor.pid);
    fake_kernel_event(RECORD_EXEC, GONE_PID, 0);
}

static void leave_its_child(void)
{
    fake_actor.pid = GONE_PID;
    fake_command(ACTOR_FORK);
    fake_kernel_event(RECORD_EXIT, GONE_PID, 0);
}

Test(crowded, a_child_is_read_if_its_parent_was_gone_too_soon)
{
    fake_at(1000, start_a_program_that_is_gone_unread);
    fake_at(1005, leave_its_child);
    fake_run("{" TRY_HOT "}");
    cr_expect_float_eq(fake_gain("hot", 1500), 30, 0.5);
}
