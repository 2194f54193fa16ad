/* Probes on the calls of GPU runtimes; a probe's cookie says what the call does.
 *
 * Loaders reach a driver's sync by an indirect jump, which hides its return instructions, and a uretprobe is
 * unsafe on a call that blocks. So the worker probes the addresses that syncs are seen to return to,
 * and those of launches once so many are pending that the queue may be full. */
#pragma once

#include "bpf/brake.h"
#include "bpf/gpu_path.h"
#include "bpf/gpu_sync.h"
#include "bpf/track.h"

#define NULL_STREAMS 2  /* 0 and 1 both name the stream that waits for all others */
#define THREAD_STREAM 2 /* names another stream in each thread, so the thread's id stands for it */
#define HIP_COPY_WITHIN_DEVICE 3
#define HIP_COPY_WITHIN_DEVICE_BY_DMA 1024
#define LAUNCH_SITE_PAUSE_NS 1000000 /* between two that the worker is asked to probe */

MAP(gpu_devices, BPF_MAP_TYPE_LRU_HASH, 1024, __u32, struct gpu_work, 0);
MAP(gpu_kernels, BPF_MAP_TYPE_LRU_HASH, 8192, struct gpu_address, __u64, 0);

/* The worker writes these two: the location's table by kernel key, and by path. The second also has
 * an entry for each return address that is probed. */
MAP(gpu_kernel_tables, BPF_MAP_TYPE_LRU_HASH, 8192, __u64, __u32, 0);
MAP(gpu_site_tables, BPF_MAP_TYPE_LRU_HASH, 4096, struct gpu_address, __u32, 0);

/* Otherwise a launch is reported only while the worker does not know its kernel. */
bool gpu_report_launches;
__s64 gpu_launch_site_asked_ns;

static __always_inline __u64 gpu_stream(const struct pt_regs *regs, union gpu_cookie call)
{
    __u64 argument = call_argument(regs, call.stream);
    __u64 stream = call.stream_offset ? user_word(argument + call.stream_offset) : argument;
    bool own = stream == THREAD_STREAM || (call.per_thread && !stream);
    return own ? task_tid(bpf_get_current_task_btf()) : stream;
}

static __always_inline __u64 gpu_kernel_of(__u32 pid, __u64 handle)
{
    const __u64 *kernel =
        bpf_map_lookup_elem(&gpu_kernels, &(struct gpu_address){.pid = pid, .address = handle});
    return kernel ? *kernel : 0;
}

static __always_inline __u64 gpu_epoch(void)
{
    return trial_now().word ^ control.floor;
}

static __always_inline const __u32 *gpu_site_table(const struct gpu_record *record, __u64 address)
{
    return bpf_map_lookup_elem(&gpu_site_tables,
                               &(struct gpu_address){record->head.pid, record->head.other, address});
}

static __always_inline void gpu_record_event(enum event_type type, __u32 object, __u8 detail)
{
    struct track_head *head = recorder.recording ? track_here() : NULL;
    if (head)
        track_note(head, bpf_get_current_task_btf(), type, object, detail);
}

static __always_inline __u32 gpu_table_of(const struct thread *thread, const struct gpu_record *record)
{
    const struct gpu_sync *sync = &thread->sync;
    const __u32 *table = sync->work.mixed ? gpu_site_table(record, sync->path.id)
                                          : bpf_map_lookup_elem(&gpu_kernel_tables, &sync->work.kernel);
    return table && thread->candidate ? *table : TABLE_NONE;
}

/* The caller has set the sync's work and path. */
static __always_inline void gpu_wait_begins(const struct pt_regs *regs, struct thread *thread,
                                            const struct gpu_record *record)
{
    struct gpu_sync *sync = &thread->sync;
    gpu_record_event(EVENT_AWAIT, record->head.pid, 0);
    sync->table = gpu_table_of(thread, record);
    sync->row = record->row;
    sync->base = thread->clock.paid;
    sync->entry_ns = record->time_ns;
    sync->ended_ns = 0;
    sync->sp = REGS_SP(regs);
    thread->clock.rate = 0;
    if (gpu_speedup_pct(sync))
        gpu_waiter_tid = record->head.tid;
}

/* Until the queue is known to be full, the time in a launch is the host's work. */
static __always_inline void gpu_launch_time(const struct pt_regs *regs, struct thread *thread,
                                            const struct gpu_work *work, struct gpu_record *record)
{
    if (!gpu_site_table(record, record->site)) {
        if (record->time_ns - gpu_launch_site_asked_ns < LAUNCH_SITE_PAUSE_NS)
            return;
        gpu_launch_site_asked_ns = record->time_ns;
        record->site_unknown = true;
        return;
    }
    thread->launcher.entry_ns = record->time_ns;
    if (!gpu_queue_is_full(work))
        return;
    struct gpu_sync *sync = &thread->sync;
    sync->work = *work;
    sync->work.first = sync->work.last = gpu_queue_clock(work, gpu_epoch());
    sync->work.queued = true;
    sync->path.id = GPU_PATH_QUEUE;
    gpu_wait_begins(regs, thread, record);
}

/* Whether the thread's last launch is still on the stack, and has come here by itself. */
static __always_inline bool gpu_launch_passed_on(const struct pt_regs *regs, struct gpu_launcher *launcher)
{
    bool passed_on = launcher->passes_on && call_is_open(regs, launcher->sp, launcher->site);
    launcher->passes_on = false;
    return passed_on;
}

static __always_inline void gpu_launch(const struct pt_regs *regs, union gpu_cookie call,
                                       struct thread *thread, struct gpu_record *record)
{
    struct gpu_launcher *launcher = &thread->launcher;
    if (gpu_launch_passed_on(regs, launcher))
        return;
    gpu_record_event(EVENT_LAUNCH, record->head.pid, 0);
    launcher->sp = REGS_SP(regs);
    launcher->site = record->site;
    launcher->entry_ns = 0;
    launcher->passes_on = call.configured;

    struct gpu_work *launch = &record->work;
    launch->first = launch->last = (struct gpu_launch){record->time_ns, thread->clock.paid};
    launch->handle = call_argument(regs, call.handle);
    launch->kernel = gpu_kernel_of(record->head.pid, launch->handle);
    launch->stream = call.configured ? launcher->next_stream : gpu_stream(regs, call);
    launch->launches = 1;
    launch->epoch = gpu_epoch();
    launch->graph = call.role == GPU_GRAPH;
    launch->mixed = !call.handle;

    struct gpu_work *work = bpf_map_lookup_elem(&gpu_devices, &record->head.pid);
    if (work) {
        gpu_work_add(work, launch);
        launcher->throttled &= work->filled && work->unblocked < GPU_QUEUE_DEPTH;
        if (work->launches >= GPU_QUEUE_TIMED)
            gpu_launch_time(regs, thread, work, record);
    } else {
        bpf_map_update_elem(&gpu_devices, &record->head.pid, launch, BPF_ANY);
    }
    bool unknown = !launch->mixed && !bpf_map_lookup_elem(&gpu_kernel_tables, &launch->kernel);
    if (unknown || record->site_unknown || gpu_report_launches)
        emit(record, sizeof(*record), !gpu_report_launches);
}

static __always_inline void gpu_launch_return(const struct pt_regs *regs, struct gpu_launcher *launcher,
                                              const struct gpu_record *record)
{
    if (!launcher->entry_ns || REGS_SP(regs) != launcher->sp + RETURN_ADDRESS_SIZE)
        return;
    struct gpu_work *work = bpf_map_lookup_elem(&gpu_devices, &record->head.pid);
    if (work)
        gpu_queue_note(work, record->time_ns - launcher->entry_ns - control.probe_cost_ns);
    launcher->entry_ns = 0;
}

/* What was launched during the wait starts when the awaited work ends. */
static __always_inline void gpu_work_done(__u32 pid, const struct gpu_work *awaited, struct gpu_launch end,
                                          bool surely)
{
    struct gpu_work *work = bpf_map_lookup_elem(&gpu_devices, &pid);
    if (!work || !awaited->launches || work->first.at_ns != awaited->first.at_ns)
        return;
    work->settled = !surely && work->launches == awaited->launches;
    if (!work->settled)
        work->launches = max_s64((__s64)work->launches - awaited->launches, 0);
    work->first = work->last = end;
    work->slow = work->unblocked = 0;
    work->filled = false;
}

/* The device keeps what it has gained beyond the waiter, for the waits to come. */
static __always_inline void gpu_room_made(__u32 pid, const struct gpu_sync *sync, __s64 now_ns)
{
    struct gpu_work *work = bpf_map_lookup_elem(&gpu_devices, &pid);
    if (!work)
        return;
    work->first = work->last = gpu_clock_at(sync->work.first, gpu_speedup_pct(sync), now_ns);
    work->epoch = gpu_epoch();
    work->unblocked = 0;
    work->filled = true;
}

static __always_inline bool gpu_call_syncs(const struct pt_regs *regs, union gpu_cookie call)
{
    __u32 argument = call_argument(regs, call.only_if);
    if (call.copy_kind)
        return argument != HIP_COPY_WITHIN_DEVICE && argument != HIP_COPY_WITHIN_DEVICE_BY_DMA;
    return !call.only_if || argument;
}

static __always_inline void gpu_sync_enter(const struct pt_regs *regs, union gpu_cookie call,
                                           struct thread *thread, struct gpu_record *record)
{
    if (!gpu_call_syncs(regs, call))
        return;
    __u64 stream = gpu_stream(regs, call);
    const struct gpu_work *work = bpf_map_lookup_elem(&gpu_devices, &record->head.pid);
    if (work && work->launches && (stream < NULL_STREAMS || stream == work->stream || work->concurrent))
        record->work = *work;
    /* With no kernel to wait for, a copy is the host's work. */
    if (call.may_wait && (!record->work.launches || record->work.settled) && !gpu_report_launches)
        return;

    if (!gpu_site_table(record, record->site)) {
        record->site_unknown = true;
        emit(record, sizeof(*record), true);
        if (!call.may_wait)
            gpu_work_done(record->head.pid, &record->work,
                          (struct gpu_launch){record->time_ns, thread->clock.paid}, true);
        return;
    }
    struct gpu_sync *sync = &thread->sync;
    sync->work = record->work;
    sync->may_wait = call.may_wait;
    sync->path.id = 0;
    if (sync->work.mixed) {
        gpu_path_find(&sync->path, regs, record);
        /* Or the walk's own time could pass for a wait. */
        record->time_ns = now();
    }
    gpu_wait_begins(regs, thread, record);
}

static __always_inline void gpu_sync_return(const struct pt_regs *regs, struct thread *thread,
                                            struct gpu_record *record)
{
    struct gpu_sync *sync = &thread->sync;
    __s64 now_ns = record->time_ns;
    if (REGS_SP(regs) != sync->sp + RETURN_ADDRESS_SIZE)
        return;
    if (!sync->ended_ns)
        gpu_wait_ends(thread, now_ns);
    bool blocked = sync->work.launches && gpu_blocked(&sync->work, sync->entry_ns, now_ns);
    bool surely = !sync->work.queued && !sync->may_wait;
    if (blocked || surely) {
        enum sync_end awaited = sync->work.queued ? AWAITED_ROOM : AWAITED_WORK;
        gpu_record_event(EVENT_AWAITED, gpu_table_of(thread, record), blocked ? awaited : AWAITED_NOTHING);
        if (sync->work.queued)
            gpu_room_made(record->head.pid, sync, now_ns);
        else
            gpu_work_done(record->head.pid, &sync->work, (struct gpu_launch){now_ns, thread->clock.paid},
                          surely);
        thread->launcher.throttled = sync->work.queued;
    }
    record->role = GPU_SYNC;
    record->row = sync->row;
    record->site = REGS_IP(regs);
    record->entry_ns = sync->entry_ns;
    if (blocked || (surely && !sync->work.settled)) {
        record->work = sync->work;
        record->path = sync->path;
    }
    if (blocked || surely || (gpu_report_launches && !sync->work.queued))
        emit(record, sizeof(*record), false);
    sync->sp = 0;
    segment_begin(thread, record->head.tid, REGS_IP(regs), REGS_SP(regs), now_ns);
}

/* Reports the name, and returns its key. By now the runtime has read it, so it is paged in. */
static __always_inline __u64 gpu_name_report(const struct record *head, __u64 address)
{
    struct gpu_name_record *record = bpf_ringbuf_reserve(&records, sizeof(*record), 0);
    if (!record)
        return 0;
    for (int i = 0; i < GPU_NAME_WORDS; i++)
        ((volatile __u64 *)record->name)[i] = 0;
    long length = bpf_probe_read_user_str(record->name, sizeof(record->name), (const void *)address);
    __u64 key = 0;
    for (int i = 0; i < GPU_NAME_WORDS; i++)
        key = (key ^ key >> 29 ^ record->name[i]) * 0x9e3779b97f4a7c15ULL;
    record->head = *head;
    record->head.type = RECORD_GPU_NAME;
    record->kernel = key;
    if (length <= 1 || bpf_map_lookup_elem(&gpu_kernel_tables, &key))
        bpf_ringbuf_discard(record, BPF_RB_NO_WAKEUP);
    else
        bpf_ringbuf_submit(record, BPF_RB_NO_WAKEUP);
    return length > 1 ? key : 0;
}

static __always_inline void gpu_name_return(const struct pt_regs *regs, struct gpu_naming *naming,
                                            const struct record *head)
{
    union gpu_cookie call = naming->call;
    volatile __u64 result = REGS_RESULT(regs); /* no one instruction may read both the registers and a map */
    naming->call.word = 0;
    if (!call.word || (call.handle_is_out && (__u32)result))
        return;
    struct gpu_address handle = {.pid = head->pid, .address = call.handle ? naming->handle : result};
    if (call.handle_is_out)
        handle.address = user_word(handle.address);
    __u64 kernel = call.role == GPU_NAME ? gpu_name_report(head, naming->source)
                                         : gpu_kernel_of(head->pid, naming->source);
    bpf_map_update_elem(&gpu_kernels, &handle, &kernel, BPF_ANY);
}

/* Between slices the probes are out, so what was under way before has ended unseen. */
static __always_inline void gpu_forget_before(struct thread *thread, __u32 pid, __s64 since_ns)
{
    if (thread->sync.entry_ns < since_ns)
        thread->sync.sp = 0;
    struct gpu_work *work = bpf_map_lookup_elem(&gpu_devices, &pid);
    if (work && work->last.at_ns < since_ns)
        work->launches = 0;
}

SEC("uprobe")
int on_gpu_call(void *context)
{
    struct task_struct *task = bpf_get_current_task_btf();
    /* The same registers as the context, but the compiler may keep pointers to single ones. */
    const struct pt_regs *regs = user_regs(task);
    struct thread *thread = thread_of(task, THREAD_RUNNING);
    const struct process_entry *process = process_of(task);
    struct cpu_state *cpu = cpu_here();
    if (!thread || !process || !cpu)
        return 0;
    union gpu_cookie call = {.word = bpf_get_attach_cookie(context)};
    __s64 cost_ns = call.emulated ? control.emulated_probe_cost_ns : control.probe_cost_ns;
    cpu->counts.gpu_probes_ns += cost_ns;
    gpu_record_event(EVENT_PROBE, 0, call.emulated ? TRAP_EMULATED : TRAP_STEPPED);
    gpu_used = true;
    gpu_forget_before(thread, task_pid(task), recorder.probed_since_ns);
    /* What the runtime calls from within a sync is part of that. */
    if (REGS_SP(regs) < thread->sync.sp)
        return 0;

    /* Not on the stack: before Linux 6.13, all that this calls must share its 512 bytes. */
    struct gpu_record *record = &thread->call_record;
    __builtin_memset(record, 0, sizeof(*record));
    record->head = (struct record){RECORD_GPU_CALL, task_pid(task), task_tid(task), process->space};
    record->role = call.role;
    record->row = call.row;
    record->time_ns = record->entry_ns = now();
    record->site = caller_address(regs);
    gpu_note_host(thread);
    thread_settle(thread, record->time_ns);
    if (call.role != GPU_SYNC_RETURNED)
        thread_excuse(thread, cost_ns);

    if (call.role == GPU_SYNC) {
        gpu_sync_enter(regs, call, thread, record);
    } else if (call.role == GPU_SYNC_RETURNED) {
        gpu_launch_return(regs, &thread->launcher, record);
        gpu_sync_return(regs, thread, record);
        thread_excuse(thread, cost_ns);
        brake_check(context, cpu, thread, task);
    } else if (call.role == GPU_NAME || call.role == GPU_ALIAS) {
        thread->naming =
            (struct gpu_naming){call, call_argument(regs, call.handle), call_argument(regs, call.source)};
    } else if (call.role == GPU_NAME_RETURNED) {
        gpu_name_return(regs, &thread->naming, &record->head);
    } else if (call.role == GPU_CONFIGURE) {
        thread->launcher.next_stream = gpu_stream(regs, call);
    } else if (call.role == GPU_LOAD) {
        emit(record, sizeof(*record), false);
    } else {
        gpu_launch(regs, call, thread, record);
    }
    return 0;
}
