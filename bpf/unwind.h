/* Walks a user stack with the tables made from .eh_frame, and finds whether it is in the location. */
#pragma once

#include "bpf/languages/languages.h"
#include "model/spin.h"

MAP(chunks, BPF_MAP_TYPE_HASH, 65536, struct chunk_key, struct chunk, BPF_F_NO_PREALLOC);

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
    const struct chunk *chunk = bpf_map_lookup_elem(&chunks, &key);
    struct walk *walk = walk_here();
    if (!chunk || !walk)
        return -1;
    __u32 count = chunk->count, first = 0;
    for (__u32 step = TABLE_MAX_CHUNKS / 2; step; step /= 2) {
        key.index = first + step;
        const struct chunk *later = key.index < count ? bpf_map_lookup_elem(&chunks, &key) : NULL;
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

static __always_inline bool walk_to_caller(struct walk *walk, int rule)
{
    struct frame frame = {walk->ip, walk->sp, walk->fp, walk->sp_is_bound};
    struct frame_layout layout =
        !RETURN_ADDRESS_SIZE && rule == UNWIND_NONE && walk_is_in_leaf()
            ? (struct frame_layout){.known = true, .cfa_is_bound = true, .cfa = walk->sp}
            : frame_layout(frame, rule, &walk->row);
    if (!layout.known)
        return false;
    if (layout.fp_offset)
        walk->fp = user_word(layout.cfa + layout.fp_offset);
    walk->sp = layout.cfa;
    walk->sp_is_bound = layout.cfa_is_bound;
    walk->return_word = layout.return_offset ? layout.cfa + layout.return_offset : 0;
    walk->ip = code_address(layout.return_offset ? user_word(walk->return_word) : walk->link);
    walk->link = 0;
    return walk->ip-- != 0;
}

static long walk_step(__u64 depth, void *unused __attribute__((unused)))
{
    struct walk *walk = walk_here();
    if (!walk)
        return 1;
    walk->steps = depth;
    walk->in_code =
        (walk->ip >= walk->mapping.start && walk->ip < walk->mapping.end) || walk_find_mapping(walk->ip);
    int step = language_step(walk);
    if (step != STEP_NATIVE)
        return step != STEP_TAKEN;
    if (!walk_add_address(walk, walk->ip) || !walk->in_code)
        return 1;
    __u32 module = walk->mapping.module, address = walk->ip - walk->mapping.bias;
    if (module == MODULE_PROBES) {
        walk->sample.in_probe = true;
        return 1;
    }
    if (module)
        walk_attribute(walk, address);
    int rule = module ? walk_find_row(TABLE_UNWIND, module, address) : UNWIND_NONE;
    if (!walk_to_caller(walk, rule))
        return 1;
    if (depth < WALK_CALLERS && depth == walk->sure_callers && rule != UNWIND_NONE) {
        walk->caller_words[depth % WALK_CALLERS] = walk->return_word;
        walk->callers[depth % WALK_CALLERS] = walk->ip + 1;
        walk->sure_callers++;
    }
    return ++walk->native_steps >= SAMPLE_MAX_FRAMES;
}

static __always_inline void walk_stack(struct walk *walk, const struct pt_regs *regs, __u32 space,
                                       union trial_word trial)
{
    walk->ip = REGS_IP(regs);
    walk->sp = REGS_SP(regs);
    walk->fp = REGS_FP(regs);
    walk->link = REGS_LINK(regs);
    walk->sp_is_bound = false;
    walk->space = space;
    walk->trial = trial;
    walk->mapping.end = 0;
    walk->attributed = walk->in_own_code = false;
    walk->sure_callers = walk->native_steps = walk->sample.depth = 0;
    const struct space_entry *entry = bpf_map_lookup_elem(&spaces, &walk->space);
    walk->walker = entry ? entry->runtime.walker : WALKER_NONE;
    language_begin(walk);
    bpf_loop(walk->brief ? WALK_BRIEF_FRAMES : SAMPLE_MAX_WORDS, walk_step, NULL, 0);
    language_end(walk);
}
