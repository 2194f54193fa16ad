/* Go runs much of its runtime, and all C code, on the thread's system stack. The goroutine that asked for it
 * has left its place in its g, where the walk goes on. The offsets have been the same since Go 1.18. */
#pragma once

#include "bpf/walk.h"

#define GO_M_WORDS 40 /* the current goroutine is among these, at a place that changes with the release */

struct go_g {
    __u64 stack_low, stack_high, guards[2], panic, defer, m;
    __u64 sp, ip, self, context;
    __u64 links[2]; /* arm64's link register, after a word that is 0 until Go 1.24 and gone since */
};

enum goroutine_fate {
    GOROUTINE_UNKNOWN,
    GOROUTINE_NONE,    /* the thread is between goroutines, and works for none */
    GOROUTINE_CURRENT, /* the walk is not on the system stack */
    GOROUTINE_RESUMED,
};

static __always_inline bool goroutine_read(struct go_g *g, __u64 address, __u64 m)
{
    return address >= 1 << 16 && !bpf_probe_read_user(g, sizeof(*g), (const void *)address) && g->m == m &&
           g->self == address;
}

static __always_inline enum goroutine_fate goroutine_enter(struct walk *walk, const struct go_g *g)
{
    if (walk->sp >= g->stack_low && walk->sp < g->stack_high)
        return GOROUTINE_CURRENT;
    if (g->sp < g->stack_low || g->sp >= g->stack_high)
        return GOROUTINE_NONE;
    walk->ip = g->ip;
    walk->sp = g->sp;
    walk->sp_is_bound = false;
    walk->link = RETURN_ADDRESS_SIZE ? 0 : g->links[0] ?: g->links[1];
    return GOROUTINE_RESUMED;
}

struct goroutine_search {
    __u64 m, system;
    __u32 fate;
};

static long goroutine_try(__u64 index, struct goroutine_search *search)
{
    struct walk *walk = walk_here();
    __u64 address = walk ? walk->block[index % (WALK_BLOCK / sizeof(__u64))] : 0;
    struct go_g g;
    if (!walk || address == search->system || !goroutine_read(&g, address, search->m))
        return 0;
    search->fate = goroutine_enter(walk, &g);
    return 1;
}

/* One that has given up its thread still pays for the choice of the next. mcall() has pushed it. */
__noinline int goroutine_resume_parked(void)
{
    struct walk *walk = walk_here();
    struct go_g g;
    if (!walk || !RETURN_ADDRESS_SIZE || walk->idles || !goroutine_read(&g, user_word(walk->sp), 0))
        return GOROUTINE_NONE;
    return goroutine_enter(walk, &g);
}

/* At a row with UNWIND_GO. Returns an enum goroutine_fate. */
__noinline int goroutine_resume(void)
{
    struct task_struct *task = bpf_get_current_task_btf();
    struct walk *walk = walk_here();
    if (!walk)
        return GOROUTINE_UNKNOWN;
    __u64 g = REGS_G(user_regs(task));
    if (RETURN_ADDRESS_SIZE) {
        if (walk->row.g_words)
            g = user_word(TASK_TLS(task) + walk->row.g_words * sizeof(__u64));
        walk->row.fp_offset = 0;
    }
    struct goroutine_search search = {user_word(g + __builtin_offsetof(struct go_g, m)), 0, GOROUTINE_NONE};
    walk->block_at = 0;
    bpf_probe_read_user(walk->block, GO_M_WORDS * sizeof(__u64), (const void *)search.m);
    search.system = walk->block[0];
    if (!search.m || user_word(search.system + __builtin_offsetof(struct go_g, m)) != search.m)
        return GOROUTINE_UNKNOWN;
    bpf_loop(GO_M_WORDS, goroutine_try, &search, 0);
    return search.fate == GOROUTINE_NONE ? goroutine_resume_parked() : (int)search.fate;
}
