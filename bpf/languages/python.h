/* CPython's frames. They form a list of their own, which is read first. Each call of the interpreter's loop
 * leaves a mark on the C stack, and its frames are added once the native walk has passed that mark. So
 * nothing depends on the interpreter's symbols, or on the native walk getting far. */
#pragma once

#include "bpf/languages/python_state.h"
#include "bpf/walk.h"

#include <asm/unistd.h>

#define PYTHON_MOST_FRAMES 512
#define PYTHON_MOST_MARKS 8
#define PYTHON_NATIVE_STEPS 8
#define PYTHON_PLACE_FRAMES 10
#define FUTEX_COMMAND 0x7f
#define FUTEX_COMMAND_WAKE 1

struct python_walk {
    struct python_layout layout;
    __u64 frame, cframe; /* the next to read */
    __u32 count, added, mark_count, marks_passed;
    __u32 add_until;
    bool embedded, foreseen; /* the second: only its program is known yet, as a plain interpreter */
    struct {
        __u64 address;
        __u32 frames; /* how many lie within it */
    } marks[PYTHON_MOST_MARKS];
    struct {
        __u64 code, detail;
    } frames[PYTHON_MOST_FRAMES];
    __u8 bytes[256 + sizeof(__u64)];
    __u64 text[PYTHON_CHECKED_WORDS + 1];
};

MAP(python_walks, BPF_MAP_TYPE_PERCPU_ARRAY, 1, __u32, struct python_walk, 0);

static __always_inline struct python_walk *python_here(void)
{
    __u32 zero = 0;
    return bpf_map_lookup_elem(&python_walks, &zero);
}

#define PYTHON_FIELD(python, type, field)                                                                    \
    (*(const type *)((python)->bytes + ((python)->layout.field & (256 - sizeof(type)))))

static __always_inline __u64 python_innermost(__u64 state, const struct python_layout *layout)
{
    if (layout->state_frame)
        return user_word(state + layout->state_frame);
    return user_word(user_word(state + layout->state_cframe) + layout->cframe_frame);
}

static __always_inline bool python_at_gil(struct task_struct *task, const struct python_thread *thread)
{
    return REGS_ARG1(user_regs(task)) - thread->gil < PYTHON_GIL_BYTES && task_syscall(task) == __NR_futex;
}

/* A thread that changes its state keeps the GIL in the name of the one that it had. */
static __always_inline bool python_collects(const struct python_thread *thread,
                                            const struct python_layout *layout)
{
    if (!(__u32)user_word(user_word(thread->state + PYTHON_STATE_INTERPRETER) +
                          layout->interpreter_collecting))
        return false;
    __u64 holder = user_word(thread->gil + PYTHON_GIL_HOLDER);
    return (holder == thread->state || holder == thread->first) &&
           (__u32)user_word(thread->gil + PYTHON_GIL_LOCKED);
}

static __always_inline void python_keep(struct python_walk *python, __u64 code, __u64 detail)
{
    __u64 count = python->count;
    if (count >= PYTHON_MOST_FRAMES)
        return;
    python->frames[count].code = code;
    python->frames[count].detail = detail;
    python->count = count + 1;
}

static __always_inline void python_mark(struct python_walk *python, __u64 address)
{
    __u64 count = python->mark_count;
    if (count >= PYTHON_MOST_MARKS)
        return;
    python->marks[count].address = address;
    python->marks[count].frames = python->count;
    python->mark_count = count + 1;
}

/* Both give 0 if a page is absent. */
__noinline __u32 python_hash_bytes(__u32 length, __u64 address, __u64 size)
{
    struct python_walk *python = python_here();
    if (!python)
        return 0;
    if (size > PYTHON_CHECKED_WORDS * sizeof(__u64))
        size = PYTHON_CHECKED_WORDS * sizeof(__u64);
    python->text[size / sizeof(__u64)] = 0;
    return bpf_probe_read_user(python->text, size, (const void *)address)
               ? 0
               : python_hash(length, python->text, size);
}

__noinline __u32 python_hash_text(__u64 object)
{
    const struct python_walk *python = python_here();
    struct python_text text;
    if (!python || bpf_probe_read_user(&text, sizeof(text), (const void *)object))
        return 0;
    object += text.state & PYTHON_TEXT_ASCII ? python->layout.text_ascii : python->layout.text_other;
    return python_hash_bytes(text.length, object, text.length * PYTHON_TEXT_WIDTH(text.state));
}

static long python_read_frame(__u64 index, void *unused __attribute__((unused)))
{
    struct python_walk *python = python_here();
    struct walk *walk = walk_here();
    if (!python || !walk || !python->frame || walk_must_stop(walk, index))
        return 1;
    const struct python_layout *layout = &python->layout;
    __u64 frame = python->frame;
    if (bpf_probe_read_user(python->bytes, PYTHON_FRAME_BYTES, (const void *)frame))
        return 1;
    python->frame = PYTHON_FIELD(python, __u64, frame_previous);
    __u8 entry = PYTHON_FIELD(python, __u8, frame_entry);
    if (layout->entries == PYTHON_ENTRY_FRAMES && entry >= PYTHON_FIRST_C_OWNER) {
        python_mark(python, frame);
        return 0;
    }
    __u64 code = PYTHON_FIELD(python, __u64, frame_code) & ~7ULL; /* 3.14 has flags there */
    __u32 position = PYTHON_FIELD(python, __u32, frame_position);
    position = layout->code_instructions ? position - code - layout->code_instructions : 2 * position;
    if (python->count >= WALK_EXACT_WORDS / 2 && walk_repeats(~code ^ (__u64)position << 44, false))
        return 0;
    if (bpf_probe_read_user(python->bytes, PYTHON_CODE_BYTES, (const void *)code))
        return 1;
    __u64 lines = PYTHON_FIELD(python, __u64, code_lines), size = user_word(lines + PYTHON_BYTES_LENGTH);
    const __u64 most = PYTHON_CHECKED_TABLE_WORDS * sizeof(__u64);
    __u64 check = python_hash_bytes(size, lines + PYTHON_BYTES_DATA, size < most ? size : most);
    check += python_hash_text(PYTHON_FIELD(python, __u64, code_name));
    check += python_hash_text(PYTHON_FIELD(python, __u64, code_file));
    python_keep(python, PYTHON_CODE_WORD(code, PYTHON_FIELD(python, __u32, code_first_line)),
                check << 32 | position);
    if (python->mark_count < PYTHON_MOST_MARKS &&
        (layout->entries == PYTHON_EACH_ENTERS || (layout->entries == PYTHON_ENTRY_FLAG && entry))) {
        python_mark(python, python->cframe);
        python->cframe = user_word(python->cframe + layout->cframe_previous);
    }
    return python->count >= PYTHON_MOST_FRAMES;
}

/* Returns whether the thread has a state, or is of an interpreter that is just starting. */
__noinline int python_begin(void)
{
    struct task_struct *task = bpf_get_current_task_btf();
    struct python_walk *python = python_here();
    const struct walk *walk = walk_here();
    const struct python_facts *facts = walk ? python_facts_of(task, walk->space) : NULL;
    if (!python)
        return 0;
    python->count = python->added = python->mark_count = python->marks_passed = 0;
    const struct python_thread *thread = facts ? python_thread_of(task, facts, PYTHON_FOR_WALK) : NULL;
    python->foreseen = facts && !facts->runtime;
    if (!thread)
        return python->foreseen;
    __u64 state = thread->state;
    python_learn_program(task, facts);
    if (!python_seen)
        python_seen = true;
    python->layout = facts->layout;
    python->embedded = facts->embedded;
    python->frame = python_innermost(state, &facts->layout);
    python->cframe = user_word(state + facts->layout.state_cframe);
    if (python_at_gil(task, thread) && (REGS_ARG2(user_regs(task)) & FUTEX_COMMAND) != FUTEX_COMMAND_WAKE)
        python_keep(python, PYTHON_AWAITING_GIL, 0);
    else if (python_collects(thread, &facts->layout))
        python_keep(python, PYTHON_COLLECTING, 0);
    bpf_loop(walk->brief ? WALK_BRIEF_FRAMES : WALK_MOST_STEPS, python_read_frame, NULL, 0);
    return true;
}

static long python_add_frame(__u64 index __attribute__((unused)), void *unused __attribute__((unused)))
{
    struct python_walk *python = python_here();
    struct walk *walk = walk_here();
    if (!python || !walk || python->added >= python->add_until)
        return 1;
    __u64 at = python->added++ % PYTHON_MOST_FRAMES;
    return !walk_add_managed(walk, python->frames[at].code, python->frames[at].detail);
}

__noinline int python_step(void)
{
    struct python_walk *python = python_here();
    const struct walk *walk = walk_here();
    if (!python || !walk || !python->count)
        return STEP_NATIVE;
    __u64 next = python->marks_passed % PYTHON_MOST_MARKS;
    if (python->marks_passed < python->mark_count && python->marks[next].address < walk->sp) {
        python->marks_passed++;
        python->add_until = python->marks[next].frames;
        bpf_loop(PYTHON_MOST_FRAMES, python_add_frame, NULL, 0);
    }
    /* Native frames cost most, and those further out are nearly always the interpreter's own. */
    bool enough = python->added == python->count || walk->native_steps >= PYTHON_NATIVE_STEPS;
    return python->marks_passed && enough && !python->embedded ? STEP_END : STEP_NATIVE;
}

__noinline int python_end(void)
{
    struct python_walk *python = python_here();
    struct walk *walk = walk_here();
    if (!python || !walk)
        return 0;
    if (!python->count) {
        walk->sample.cut &= !python->foreseen;
        return 0;
    }
    python->add_until = python->count;
    bpf_loop(PYTHON_MOST_FRAMES, python_add_frame, NULL, 0);
    walk->sample.cut = python->frame || walk->overrun || (python->embedded && walk->sample.cut);
    return 0;
}

/* A number for the current thread's innermost Python frames, or 0. The GIL changes hands anywhere, so that is
 * one place. */
__noinline __u32 python_place(void)
{
    struct task_struct *task = bpf_get_current_task_btf();
    const struct process_entry *process = may_be_member(task) ? process_of(task) : NULL;
    const struct python_facts *facts = process ? python_facts_of(task, process->space) : NULL;
    const struct python_thread *thread = facts ? python_thread_of(task, facts, PYTHON_FOR_PLACE) : NULL;
    if (!thread || python_at_gil(task, thread))
        return 0;
    __u64 frame = python_innermost(thread->state, &facts->layout);
    __u32 place = 0;
    for (int i = 0; frame && i < PYTHON_PLACE_FRAMES; i++) {
        place = mix(place, user_word(frame + facts->layout.frame_code));
        frame = user_word(frame + facts->layout.frame_previous);
    }
    return place;
}
