/* The recorder's tracks, and which threads it records: the target's, and their peers one hop away. */
#pragma once

#include "bpf/earn.h"
#include "bpf/languages/languages.h"
#include "causald/recorder.h"

MAP(track_heads, BPF_MAP_TYPE_ARRAY, 1, __u32, struct track_head, BPF_F_MMAPABLE);
MAP(tracks, BPF_MAP_TYPE_ARRAY, 1, __u32, struct event, BPF_F_MMAPABLE);
/* By thread, its process. A peer that is pushed out counts as an outsider until it next meets the target. */
MAP(peers, BPF_MAP_TYPE_LRU_HASH, 8192, __u32, __u32, 0);

struct recorder_control recorder;
bool maybe_peer[FILTER_SIZE];

enum standing {
    STANDING_OUTSIDER,
    STANDING_PEER,
    STANDING_MEMBER,
};

/* When a process ran, and who else talked to it, is not for other users to know. To them it is like another
 * host. */
static __always_inline bool may_be_peer(const struct task_struct *task)
{
    return !recorder.uid || task_belongs_to(task, recorder.uid, recorder.gid);
}

static __always_inline enum standing standing_of(const struct task_struct *task)
{
    if (may_be_member(task) && process_of(task))
        return STANDING_MEMBER;
    __u32 tid = task_tid(task);
    if (tid && tid == recorder.timing_tid)
        return STANDING_PEER;
    const __u32 *pid = maybe_peer[tid % FILTER_SIZE] ? bpf_map_lookup_elem(&peers, &tid) : NULL;
    return pid && *pid == task_pid(task) && may_be_peer(task) ? STANDING_PEER : STANDING_OUTSIDER;
}

/* The outsider has woken the target, or been woken by it. The kernel's threads count as devices. */
static __always_inline enum standing peer_adopt(const struct task_struct *task)
{
    __u32 tid = task_tid(task), pid = task_pid(task);
    if (!tid || task->flags & PF_KTHREAD || !may_be_peer(task) || task_is_ours(task) ||
        bpf_map_update_elem(&peers, &tid, &pid, BPF_ANY) != 0)
        return STANDING_OUTSIDER;
    maybe_peer[tid % FILTER_SIZE] = true;
    return STANDING_PEER;
}

static __always_inline struct track_head *track_here(void)
{
    __u32 cpu = bpf_get_smp_processor_id();
    return bpf_map_lookup_elem(&track_heads, &cpu);
}

static __always_inline struct track_head *hook_enter(void)
{
    struct track_head *head = track_here();
    if (head)
        head->hook_runs++;
    return recorder.recording ? head : NULL;
}

/* An interrupt may write in between, so the slot is claimed first and marked as whole last. */
static __always_inline void track_write(struct track_head *head, struct event event)
{
    __u32 bits = recorder.track_bits % 32;
    __u64 position = __sync_fetch_and_add(&head->written, 1);
    __u32 index = (bpf_get_smp_processor_id() << bits) + (position & ((1U << bits) - 1));
    struct event *slot = bpf_map_lookup_elem(&tracks, &index);
    if (!slot)
        return;
    slot->time_ns = event.time_ns;
    slot->thread = event.thread;
    slot->object = event.object;
    slot->place = event.place;
    slot->type = event.type;
    slot->detail = event.detail;
    slot->offset = event.offset;
    slot->length = event.length;
    store_fence();
    slot->lap = track_lap(position, bits);
}

/* Threads' stacks differ by whole pages, so threads that run the same code are at the same place. */
static __always_inline __u32 place_of(struct task_struct *task)
{
    const struct pt_regs *regs = user_regs(task);
    return mix(REGS_IP(regs), REGS_SP(regs) % 4096 + 4096ULL * language_place()) | 1;
}

/* An event of the running thread. */
static __always_inline void track_note(struct track_head *head, struct task_struct *task,
                                       enum event_type type, __u32 object, __u8 detail)
{
    track_write(head, (struct event){now(), task_tid(task), object, place_of(task), type, .detail = detail});
}

static __always_inline void record_progress(__u32 counter, bool keyed, enum trap trap, __s64 cost_ns)
{
    struct track_head *head = recorder.recording ? track_here() : NULL;
    if (!head)
        return;
    head->progress_ns += cost_ns ? cost_ns + recorder.event_ns : 0;
    struct task_struct *task = bpf_get_current_task_btf();
    __u32 key = keyed ? mix(REGS_ARG1(user_regs(task)), 0) | 1 : 0;
    track_note(head, task, EVENT_PROGRESS, counter + key * RECORDING_MAX_COUNTERS, trap);
}
