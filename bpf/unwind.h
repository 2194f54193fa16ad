/* Walks a user stack with the tables made from .eh_frame, and finds whether it is in the location. */
#pragma once

#include "bpf/goroutine.h"
#include "bpf/languages/languages.h"
#include "model/spin.h"

MAP(chunks, BPF_MAP_TYPE_HASH, 65536, struct chunk_key, struct table_chunk, BPF_F_NO_PREALLOC);

/* The searches are global functions, which the verifier checks only once, and answer in the CPU's walk. */
__noinline int walk_find_mapping(__u64 address)
{
    struct walk *walk = walk_here();
    const struct space_entry *space = walk ? bpf_map_lookup_elem(&spaces, &walk->space) : NULL;
    if (!space)
        return false;
    __u32 at = 0;
    for (__u32 step = SPACE_MAPPINGS / 2; step; step /= 2)
        if (space->mappings[at + step].start <= address)
            at += step;
    walk->mapping = space->mappings[at];
    return address >= walk->mapping.start && address < walk->mapping.end;
}

/* Returns the row's rule, or -1 if the module has no such table. */
__noinline int walk_find_row(__u32 table, __u32 module, __u32 address)
{
    struct chunk_key key = {.table = table, .module = module};
    const struct table_chunk *chunk = bpf_map_lookup_elem(&chunks, &key);
    struct walk *walk = walk_here();
    if (!chunk || !walk)
        return -1;
    __u32 count = chunk->count, first = 0;
    for (__u32 step = TABLE_MAX_CHUNKS / 2; step; step /= 2) {
        key.index = first + step;
        const struct table_chunk *later = key.index < count ? bpf_map_lookup_elem(&chunks, &key) : NULL;
        if (later && later->rows[0].address <= address) {
            chunk = later;
            first = *(volatile __u32 *)&key.index; /* opaque, or the verifier follows every path */
        }
    }
    __u32 at = 0;
    for (__u32 step = CHUNK_ROWS / 2; step; step /= 2)
        if (chunk->rows[at + step].address <= address)
            at += step;
    walk->row = chunk->rows[at];
    return walk->row.address <= address ? walk->row.rule : UNWIND_NONE;
}

static __always_inline void walk_attribute(struct walk *walk, __u32 address)
{
    __u32 module = walk->mapping.module;
    if (!walk->steps && (walk_find_row(TABLE_PROBES, module, address) > 0 ||
                         (walk->after_probe && walk_find_row(TABLE_LANDINGS, module, address) > 0)))
        walk->sample.in_probe = walk->attributed = true;
    if (walk->attributed || walk->trial.table == TABLE_NONE)
        return;
    if (walk->steps < SPIN_MOST_FRAMES && !walk->in_own_code &&
        walk_find_row(TABLE_SPINS, module, address) > 0) {
        walk->spins = walk->attributed = true;
        return;
    }
    walk->in_own_code |= walk->mapping.in_scope;
    if (walk_find_row(walk->trial.table, module, address) > 0)
        walk->hit = walk->attributed = true;
    else if (walk->mapping.in_scope && !walk->trial.with_callees)
        walk->attributed = walk_find_row(TABLE_OUT_OF_SCOPE, module, address) <= 0;
}

/* Of a function without a table: whether the frame pointer is still its caller's. A call of its own would
 * have left the link register pointing into its mapping, and a frame record of its own would hold that
 * register. */
__noinline int walk_is_in_leaf(void)
{
    const struct walk *walk = walk_here();
    if (!walk || !walk->link)
        return false;
    __u64 link = code_address(walk->link);
    return (link < walk->mapping.start || link >= walk->mapping.end) &&
           code_address(user_word(walk->fp + sizeof(__u64))) != link;
}

static __always_inline bool walk_leave(struct walk *walk, struct frame_layout layout)
{
    if (!layout.known)
        return false;
    if (layout.fp_offset)
        walk->fp = layout.fp_offset == UNWIND_FP_LOST ? 0 : walk_word(walk, layout.cfa + layout.fp_offset);
    walk->sp = layout.cfa;
    walk->sp_is_bound = layout.cfa_is_bound;
    walk->return_word = layout.return_offset ? layout.cfa + layout.return_offset : 0;
    walk->ip = code_address(layout.return_offset ? walk_word(walk, walk->return_word) : walk->link);
    walk->link = 0;
    return walk->ip-- != 0;
}

static __always_inline struct frame walk_frame(const struct walk *walk)
{
    return (struct frame){walk->ip, walk->sp, walk->fp, walk->sp_is_bound};
}

/* By the rules of compiled code. */
__noinline int walk_leave_plain(int rule)
{
    struct walk *walk = walk_here();
    if (!walk)
        return false;
    return walk_leave(walk, !RETURN_ADDRESS_SIZE && rule == UNWIND_NONE && walk_is_in_leaf()
                                ? (struct frame_layout){.known = true, .cfa_is_bound = true, .cfa = walk->sp}
                                : frame_layout(walk_frame(walk), rule, &walk->row));
}

#ifdef CAUSALD_ARM64
#define walk_leave_odd() false
#else
/* By those of assembly. A register is taken to be as the innermost frame has it, and tables that were written
 * by hand have mistakes, so the result counts only if it follows a call. */
__noinline int walk_leave_odd(void)
{
    struct walk *walk = walk_here();
    if (!walk)
        return false;
    if (walk->row.rule == UNWIND_SIGNAL) {
        walk->ip = user_word(walk->sp + SIGNAL_SAVED_IP);
        walk->fp = user_word(walk->sp + SIGNAL_SAVED_FP);
        walk->sp = user_word(walk->sp + SIGNAL_SAVED_SP);
        return true;
    }
    struct frame_layout layout = frame_layout_odd(walk_frame(walk), &walk->row);
    __u64 address = user_word(layout.cfa - RETURN_ADDRESS_SIZE);
    if (walk_find_mapping(address) && follows_call(address))
        return walk_leave(walk, layout);
    walk->mapping.end = 0;
    return walk->row.inferred && walk_leave_plain(UNWIND_NONE);
}
#endif

static __always_inline bool row_is_plain(const struct unwind_row *row)
{
    return row->rule == UNWIND_SP || row->rule == UNWIND_FP;
}

/* Leaves a frame that repeats, and a few more, without a search or a call of the kernel. */
__noinline int walk_pass_repeats(void)
{
    struct walk *walk = walk_here();
    const struct walk_seen *seen = walk_seen_here();
    for (int i = 0; walk && seen && i < WALK_RUN_FRAMES && row_is_plain(&walk->row); i++) {
        int rule = walk->row.rule == UNWIND_SP ? UNWIND_SP : UNWIND_FP;
        if (!walk_leave(walk, frame_layout(walk_frame(walk), rule, &walk->row)))
            return false;
        typeof(&seen->slots[0]) slot = &seen->slots[walk_first_slot(walk->ip) % WALK_SEEN_SLOTS];
        if (slot->key != walk->ip)
            break;
        *walk_rule(walk) = slot->row;
    }
    return true;
}

/* False at the last frame. */
static __always_inline bool walk_to_caller(struct walk *walk, int rule)
{
    walk->idles |= rule == UNWIND_SP && walk->row.idles;
    if (rule == UNWIND_GO) {
        enum goroutine_fate fate = goroutine_resume();
        if (fate != GOROUTINE_CURRENT) {
            walk->sample.cut = fate != GOROUTINE_NONE;
            return fate == GOROUTINE_RESUMED;
        }
        rule = UNWIND_SP;
    }
    if (rule == UNWIND_END)
        walk->sample.cut = false;
    return rule > UNWIND_GO ? walk_leave_odd() : walk_leave_plain(rule);
}

static long walk_step(__u64 depth, void *unused __attribute__((unused)))
{
    struct walk *walk = walk_here();
    if (!walk)
        return 1;
    walk->steps = depth;
    bool deep = walk->native_steps >= WALK_EXACT_FRAMES, repeats = deep && walk_repeats(walk->ip, false);
    if (walk_must_stop(walk, depth))
        return 1;
    if (repeats && row_is_plain(&walk->row))
        return !walk_pass_repeats();
    walk->in_code =
        (walk->ip >= walk->mapping.start && walk->ip < walk->mapping.end) || walk_find_mapping(walk->ip);
    int step = language_step(walk);
    if (step != STEP_NATIVE)
        return step != STEP_TAKEN;
    if ((!repeats && !walk_add_address(walk, walk->ip)) || !walk->in_code)
        return 1;
    __u32 module = walk->mapping.module, address = walk->ip - walk->mapping.bias;
    if (module == MODULE_PROBES) {
        walk->sample.in_probe = true;
        return 1;
    }
    if (module)
        walk_attribute(walk, address);
    int rule = module ? walk_find_row(TABLE_UNWIND, module, address) : UNWIND_NONE;
    if (deep && rule > UNWIND_NONE)
        walk_repeats(walk->ip, true);
    if (!walk_to_caller(walk, rule))
        return 1;
    if (depth < WALK_CALLERS && depth == walk->sure_callers && rule != UNWIND_NONE && rule != UNWIND_GO &&
        rule != UNWIND_SIGNAL && rule != UNWIND_RECORD) {
        walk->caller_words[depth % WALK_CALLERS] = walk->return_word;
        walk->callers[depth % WALK_CALLERS] = walk->ip + 1;
        walk->sure_callers++;
    }
    walk->native_steps++;
    return 0;
}

static __always_inline void walk_stack(struct walk *walk, const struct pt_regs *regs, __u32 space,
                                       union trial_word trial)
{
    walk->ip = REGS_IP(regs);
    walk->sp = REGS_SP(regs);
    walk->fp = REGS_FP(regs);
    walk->link = REGS_LINK(regs);
    walk->sample.goroutine = REGS_G(regs);
    walk->sp_is_bound = false;
    walk->space = space;
    walk->trial = trial;
    walk->mapping.end = 0;
    walk->attributed = walk->in_own_code = walk->idles = walk->has_context = false;
    walk->sure_callers = walk->native_steps = walk->sample.depth = 0;
    walk->deep_ns = walk->overrun = false;
    walk->sample.cut = true;
    const struct space_entry *entry = bpf_map_lookup_elem(&spaces, &walk->space);
    walk->walker = entry ? entry->runtime.walker : WALKER_NONE;
    language_begin(walk);
    bpf_loop(walk->brief ? WALK_BRIEF_FRAMES : WALK_MOST_STEPS, walk_step, NULL, 0);
    language_end(walk);
    walk->sample.cut &= !walk->brief;
    if (walk->deep_ns && walk->paid_ns <= walk->deep_ns) {
        __s64 earliest_ns = walk->deep_ns - WALK_BURST_NS;
        walk->paid_ns = (walk->paid_ns > earliest_ns ? walk->paid_ns : earliest_ns) +
                        WALK_TIME_FACTOR * min_s64(now() - walk->deep_ns, 2 * WALK_MOST_NS);
    }
}
