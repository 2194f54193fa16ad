/* The state of a walk up a user stack, which native code and the languages share. */
#pragma once

#include "bpf/state.h"

#define WALK_CALLERS 8
#define WALK_BRIEF_FRAMES 4

/* Beyond either of these, a stack is *deep*, and each further place is added only once. That leaves out
 * recursion of any period, but no caller. */
#define WALK_EXACT_FRAMES 64
#define WALK_EXACT_WORDS 256

#define WALK_MOST_STEPS (1 << 17)
#define WALK_MOST_NS 1000000    /* for the deep part of one stack */
#define WALK_TIME_FACTOR 20     /* those take at most a twentieth of a CPU's time, */
#define WALK_BURST_NS 200000000 /* over this long */
#define WALK_SEEN_SLOTS 2048
#define WALK_SEEN_TRIES 8
#define WALK_RUN_FRAMES 16
#define WALK_BLOCK 1024

struct walk {
    __u64 ip, sp, fp;  /* a caller's `ip` lies within its call */
    __u64 link;        /* the link register, while the walk is at the innermost frame; else 0 */
    __u64 return_word; /* where the stack held `ip`, or 0 if that register did */
    bool sp_is_bound;  /* see struct frame */
    __u32 space;
    __u32 walker;       /* enum walker */
    __u32 steps;        /* 0 at the innermost frame */
    __u32 native_steps; /* those that no language took */
    union trial_word trial;
    bool brief; /* only the innermost few frames are wanted */
    bool hit, spins;
    bool after_probe;   /* the thread has made progress so lately that it may still be in the probe */
    bool attributed;    /* an in-scope frame has taken the sample */
    __u32 sure_callers; /* of the first few, those that a table led to */
    __u64 caller_words[WALK_CALLERS]; /* where the stack holds their addresses */
    __u64 callers[WALK_CALLERS];      /* and those addresses */
    bool in_own_code;                 /* a frame so far was in a module that is in scope */
    bool in_code;                     /* `mapping` holds `ip` */
    bool has_context;                 /* the stack has that of V8 */
    bool idles;                       /* as a row so far said */
    struct mapping_entry mapping;
    __u32 padding; /* aligns walk_rule() */
    struct unwind_row row;

    /* Of a language whose calls are added after the native frames: */
    __u64 next_call, calls_end;
    __u64 loop_sp; /* where those end */

    /* Of a deep stack: */
    __s64 deep_ns; /* when the walk found it to be, or 0 */
    __s64 paid_ns; /* the CPU's earlier ones have used up their share until then */
    bool overrun;
    __u64 block_at, block[WALK_BLOCK / sizeof(__u64)]; /* a copy of the stack */

    struct sample_record sample;
};

/* The places in the deep part, with the rows that lead on from them. */
struct walk_seen {
    struct {
        __u64 key, row;
    } slots[WALK_SEEN_SLOTS];
};

MAP(walks_seen, BPF_MAP_TYPE_PERCPU_ARRAY, 1, __u32, struct walk_seen, 0);

MAP(walks, BPF_MAP_TYPE_PERCPU_ARRAY, 1, __u32, struct walk, 0);

static __always_inline struct walk *walk_here(void)
{
    __u32 zero = 0;
    return bpf_map_lookup_elem(&walks, &zero);
}

/* The words of the process's struct runtime_facts, or NULL. */
static __always_inline const void *walk_facts(const struct walk *walk)
{
    const struct space_entry *space = bpf_map_lookup_elem(&spaces, &walk->space);
    if (!space)
        return NULL;
    barrier_var(space); /* or the offset is added before the check, which the verifier refuses */
    return space->runtime.words;
}

static __always_inline struct walk_seen *walk_seen_here(void)
{
    __u32 zero = 0;
    return bpf_map_lookup_elem(&walks_seen, &zero);
}

static __always_inline __u32 walk_first_slot(__u64 key)
{
    return key * 0x9e3779b97f4a7c15 >> 32;
}

/* All of a row but its address. */
typedef __u64 __attribute__((may_alias)) rule_word;

static __always_inline rule_word *walk_rule(struct walk *walk)
{
    return (rule_word *)&walk->row.cfa_offset;
}

/* Whether the deep part has had the key. With `keep`, the walk's row is kept for it; else the walk gets the
 * one that was. */
__noinline int walk_repeats(__u64 key, bool keep)
{
    struct walk *walk = walk_here();
    struct walk_seen *seen = walk_seen_here();
    if (!walk || !seen)
        return false;
    if (!walk->deep_ns) {
        walk->deep_ns = now();
        walk->overrun = walk->paid_ns > walk->deep_ns;
        walk->block_at = 0;
        bpf_probe_read_user(seen, sizeof(*seen), (const void *)-1L); /* fails, and so clears it */
    }
    rule_word *row = walk_rule(walk);
    for (__u32 i = 0, first = walk_first_slot(key); i < WALK_SEEN_TRIES; i++) {
        typeof(&seen->slots[0]) slot = &seen->slots[(first + i) % WALK_SEEN_SLOTS];
        __u64 known = slot->key;
        if (known && known != key)
            continue;
        slot->key = key;
        if (keep)
            slot->row = *row;
        *row = slot->row;
        return known == key;
    }
    return false;
}

/* To be asked at each step. */
static __always_inline bool walk_must_stop(struct walk *walk, __u64 step)
{
    if (walk->deep_ns && step % 256 == 0 && now() - walk->deep_ns > WALK_MOST_NS)
        walk->overrun = true;
    return walk->overrun;
}

/* Whether the deep stacks have used half of their share. */
static __always_inline bool walk_is_dear(__s64 now_ns)
{
    const struct walk *walk = walk_here();
    return walk && walk->paid_ns > now_ns - WALK_BURST_NS / 2;
}

/* A word of the stack. A deep one is copied in blocks. */
static __always_inline __u64 walk_word(struct walk *walk, __u64 address)
{
    if (!walk->deep_ns || address % sizeof(__u64))
        return user_word(address);
    if (walk->block_at != (address & -WALK_BLOCK)) {
        walk->block_at = address & -WALK_BLOCK;
        bpf_probe_read_user(walk->block, WALK_BLOCK, (const void *)walk->block_at);
    }
    return walk->block[address % WALK_BLOCK / sizeof(__u64)];
}

/* Both add a frame outside those so far, and return false if it cannot be added. */
static __always_inline bool walk_add_address(struct walk *walk, __u64 address)
{
    __u64 depth = walk->sample.depth;
    if (depth >= SAMPLE_MAX_WORDS || address & FRAME_MANAGED)
        return false;
    walk->sample.frames[depth] = address;
    walk->sample.depth = depth + 1;
    return true;
}

static __always_inline bool walk_add_managed(struct walk *walk, __u64 code, __u64 detail)
{
    if (walk->sample.depth >= WALK_EXACT_WORDS && walk_repeats(code ^ detail * 0xff51afd7ed558ccd, false))
        return true;
    __u64 depth = walk->sample.depth;
    if (depth >= SAMPLE_MAX_WORDS - 1) {
        walk->overrun = true;
        return false;
    }
    walk->sample.frames[depth] = code | FRAME_MANAGED;
    walk->sample.frames[depth + 1] = detail;
    walk->sample.depth = depth + 2;
    /* Trials know only native code, and its callers must not take this frame's time. */
    walk->attributed |= !walk->trial.with_callees;
    return true;
}

/* What a language answers at each frame. */
enum step {
    STEP_NATIVE, /* the frame is native: add its address, and unwind it by the tables or the frame pointer */
    STEP_TAKEN,  /* the language has added what it wants, and set ip, sp and fp to the caller's */
    STEP_END,
};
