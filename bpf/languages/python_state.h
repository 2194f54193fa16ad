/* Finds the state with which the current thread runs Python code, in whichever interpreter of its process. */
#pragma once

#include "bpf/state.h"
#include "causald/languages/python.h"

#define PYTHON_MOST_STATES 4096

struct python_program {
    __u64 device, inode;
};

/* What one process of an interpreter has shown holds for the next, long before the worker can look at that.
 */
MAP(python_programs, BPF_MAP_TYPE_HASH, 64, struct python_program, struct python_facts, 0);

/* Set at the first walk, so that other targets pay nothing. */
bool python_seen;

static __always_inline struct python_program python_program_of(const struct task_struct *task)
{
    const struct inode *inode = task->mm->exe_file->f_inode;
    return (struct python_program){inode->i_sb->s_dev, inode->i_ino};
}

static __always_inline const struct python_facts *python_facts_of(const struct task_struct *task, __u32 id)
{
    const struct space_entry *space = bpf_map_lookup_elem(&spaces, &id);
    if (space && space->runtime.walker)
        return space->runtime.walker == WALKER_PYTHON ? (const void *)space->runtime.words : NULL;
    struct python_program program = python_program_of(task);
    return bpf_map_lookup_elem(&python_programs, &program);
}

static __always_inline void python_learn_program(const struct task_struct *task,
                                                 const struct python_facts *facts)
{
    struct python_program program = python_program_of(task);
    if (facts->embedded || bpf_map_lookup_elem(&python_programs, &program))
        return;
    struct python_facts anywhere = *facts;
    anywhere.runtime = 0;
    bpf_map_update_elem(&python_programs, &program, &anywhere, BPF_NOEXIST);
}

struct python_thread {
    __u64 first;      /* the state that the thread's own storage has */
    __u64 state, gil; /* the one that runs, and its interpreter's */

    /* Of a search */
    __u64 interpreter, next;
    __u64 low, high; /* the stack between the thread's pointer and the best state's innermost call */
    __u32 interpreter_threads, state_cframe;
};

MAP(python_threads, BPF_MAP_TYPE_PERCPU_ARRAY, 2, __u32, struct python_thread, 0);

/* A sample may interrupt the search for a sleep's place, so each has its own. */
enum python_asker {
    PYTHON_FOR_WALK,
    PYTHON_FOR_PLACE,
};

static long python_try_state(__u64 index __attribute__((unused)), __u32 *asker)
{
    struct python_thread *thread = bpf_map_lookup_elem(&python_threads, asker);
    if (!thread || (!thread->next && !thread->interpreter))
        return 1;
    if (!thread->next) {
        thread->next = user_word(thread->interpreter + thread->interpreter_threads);
        thread->interpreter = user_word(thread->interpreter);
        return 0;
    }
    __u64 call = user_word(thread->next + thread->state_cframe);
    if (call >= thread->low && call < thread->high) {
        thread->high = call;
        thread->state = thread->next;
    }
    thread->next = user_word(thread->next + PYTHON_STATE_NEXT);
    return 0;
}

/* Before 3.12, a thread's storage keeps its first state, whichever it runs with now, and a state names the
 * thread that made it. But one that runs points to its innermost call, on the stack of its thread. */
__noinline int python_search_states(__u32 asker)
{
    bpf_loop(PYTHON_MOST_STATES, python_try_state, &asker, 0);
    return 0;
}

/* NULL if the thread has no state. */
static __always_inline const struct python_thread *
python_thread_of(struct task_struct *task, const struct python_facts *facts, __u32 asker)
{
    const struct python_layout *layout = &facts->layout;
    struct python_thread *thread = bpf_map_lookup_elem(&python_threads, &asker);
    if (!thread)
        return NULL;
    __u64 storage = TASK_TLS(task), word = user_word(storage + facts->thread_offset);
    if (!word && facts->spare_offset)
        word = user_word(storage + facts->spare_offset);
    thread->first = thread->state = facts->table_offset ? user_word(word + facts->table_offset - 1) : word;
    __u64 interpreter = thread->state ? user_word(thread->state + PYTHON_STATE_INTERPRETER) : 0;
    if (layout->interpreter_gil) {
        thread->gil = interpreter ? user_word(interpreter + layout->interpreter_gil) : 0;
        return thread->state ? thread : NULL;
    }
    __u64 runtime = facts->runtime ?: interpreter ? user_word(interpreter + layout->interpreter_runtime) : 0;
    thread->gil = runtime + layout->runtime_gil;
    thread->interpreter = runtime ? user_word(runtime + layout->runtime_interpreters) : 0;
    if (thread->interpreter && user_word(thread->interpreter)) {
        /* Every stack but the first lies just below its thread's storage. */
        thread->low = REGS_SP(user_regs(task));
        thread->high = storage > thread->low ? storage : task->mm->start_stack;
        thread->next = 0;
        thread->interpreter_threads = layout->interpreter_threads;
        thread->state_cframe = layout->state_cframe;
        python_search_states(asker);
    }
    return thread->state ? thread : NULL;
}
