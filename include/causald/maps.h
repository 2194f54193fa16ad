/* The memory and the maps that the BPF programs share with the worker. */
#pragma once

#include "causald/languages.h"
#include "causald/unwind.h"
#include "model/trials/clock.h"

#define CACHE_LINE __attribute__((aligned(64)))

/* What is being tried, as one word so that it changes at once. */
union trial_word {
    __u64 word;
    struct {
        __u32 table; /* the location's; TABLE_NONE if samples earn nothing */
        __u16 speedup_pct;
        __u8 with_callees;
        __u8 braking;
    };
};

/* Written by the worker alone. */
struct control {
    __u64 trial;     /* union trial_word */
    __s64 lease_ns;  /* no brake is asked for after this time */
    __s64 floor;     /* `global` when the trial began: older debt is forgiven */
    __s64 lately_ns; /* how long a thread is no bystander after it dealt with another */
    __u64 period_ns;
    __s64 sample_cost_ns, probe_cost_ns; /* what each holds a thread for */
    __s64 emulated_probe_cost_ns;        /* the same, where the kernel needs no single step */
    __s64 breakpoint_cost_ns;
    __s64 sample_exit_ns;  /* the part of a sample's cost that comes after the program */
    __s64 syscall_cost_ns; /* what the tracepoint adds to any system call */
    __u64 dropped_calls;   /* a bit for each row of the credit table that is no longer probed */
    __u32 worker_pid;
    bool resting;       /* the worker wants no wake-up, takes no sample, and reads no process's code */
    bool whole_host;    /* sample every process */
    bool recheck_exec;  /* a process leaves the target at exec, until the worker admits it again */
    bool exclude_names; /* the map of excluded thread names is in use */
} CACHE_LINE;

struct global_delay {
    __s64 paid;
} CACHE_LINE;

/* Counts that only grow. */
struct cpu_counts {
    __u64 samples, hits;
    __u64 sampled_ns; /* the CPU time that the samples stand for */
    __u64 probes_ns;  /* what progress probes cost */
    __u64 hooks_ns;   /* see bpf/meter.h */
    __u64 gpu_probes_ns;
    __u64 lost_records; /* the ring buffer was full */
    __u64 lost_threads; /* the thread or process map was full */
    __u64 brakes, brake_ns;
    __u64 refused_cap; /* large debts left unpaid, by cause */
    __u64 refused_outsider;
    __u64 refused_other;      /* the lease, a real-time thread or a CPU with no brake */
    __u64 outside_wait_ns;    /* threads that make progress, asleep until an outsider or a device woke them */
    __u64 progress_thread_ns; /* the same threads' whole time */
    __u64 convoy_ns;          /* see note_convoy() in model/trials/edges.h */
    __u64 segments;           /* how often a thread went to sleep */
    __u64 new_threads;
    __u64 progress_exits; /* threads that ended after making progress */
    __u64 misplaced_ns;   /* see model/trials/placement.h */
    __u64 stolen_ns;      /* samples came this late on CPUs that the target uses */
    __u64 frozen;         /* threads that were stopped or frozen, less those that ran again */
};

struct cpu_state {
    __s64 paid, left_ns;
    __s64 brake_clock, idle_clock; /* stopwatches */
    __s64 ticked_ns;               /* the last sample's time */
    __s64 busy_ns;                 /* the same, less brake time and idle time */

    /* The brake's mailbox. */
    __s64 asked_ns;     /* 0 unless a request is outstanding */
    __s64 debtor_clock; /* its virtual clock: the debt is served when now - global reaches it */
    __s64 stall_since_ns;
    __s64 capped_until_ns; /* set by the brake when it has used up its share */
    __u32 brake_tid;
    __u32 debtor_tid; /* 0 tells the brake to let go */

    /* Outsiders that queue here. */
    __s64 outsider_mark; /* brake time when the first came */
    __s64 backoff_until_ns;
    __u32 outsiders;

    __u32 hook_runs;

    __s64 timer_due_ns;                 /* of the timer that rang last */
    __s64 interrupted_ns, idle_work_ns; /* see interrupt_time() */
    __u8 interrupt;                     /* enum interrupt bits */
    bool loopback;                      /* the running task has sent a packet to this host */
    __u8 ready_in;                      /* `interrupt` as it was then */
    __u32 ready_socket;                 /* has just got data from what is not recorded; or 0 */

    struct cpu_counts counts;
    __u32 call_hits[CALLS_MAX];
} CACHE_LINE;

enum role {
    ROLE_TARGET,
    ROLE_WITH,
    ROLE_LAUNCHER,
};

struct process_entry {
    __u32 space; /* 0: its mappings are not known yet */
    __u32 role;
    __u64 exec_pages; /* the size of its code when last sampled, to notice new libraries */
};

/* The code that a process maps. Forked processes share their parent's. */
#define SPACE_MAPPINGS 256
#define MODULE_PROBES 0xfffffffe /* the page where the kernel runs a probed instruction */
struct mapping_entry {
    __u64 start, end, bias;
    __u32 module; /* 0: no file */
    __u16 in_scope;
    __u16 runtime; /* of a language */
};

struct space_entry {
    __u64 future_threads; /* the address of causal.h's window, or 0 */
    struct runtime_facts runtime;
    struct mapping_entry mappings[SPACE_MAPPINGS]; /* sorted; unused ones start at the highest address */
};

/* Each module has sorted tables of unwind_row, cut into chunks. In all but TABLE_UNWIND, a row's `rule`
 * just says whether its addresses belong. */
enum table {
    TABLE_NONE,
    TABLE_UNWIND,
    TABLE_OUT_OF_SCOPE,
    TABLE_PROBES,
    TABLE_LANDINGS, /* where a thread goes on from a progress probe */
    TABLE_SPINS,
    TABLE_FIRST_LOCATION,
};

#define CHUNK_ROWS 256
#define TABLE_MAX_CHUNKS 16384

struct chunk_key {
    __u32 table, module, index;
};

struct table_chunk {
    __u32 count;                        /* of the table's chunks */
    struct unwind_row rows[CHUNK_ROWS]; /* unused ones have the highest address */
};

/* Progress counters, one set for each CPU. The END of a latency pair follows its BEGIN. */
#define COUNTERS_MAX 128
#define PROBE_SHARES_TRAP COUNTERS_MAX    /* in a cookie: another point at this address is excused for both */
#define PROBE_EMULATED (2 * COUNTERS_MAX) /* in a cookie */
#define LATENCY_PAIRS_MAX 8

/* A breakpoint's perf event has this as its `sig_data`, which a new thread inherits, unlike a BPF cookie. */
union breakpoint_tag {
    __u64 word;
    struct {
        __u16 cookie;
        __u16 set;    /* the same for all that were opened together */
        __u32 thread; /* on which it was opened */
    };
};

enum counter_kind {
    COUNTER_THROUGHPUT,
    COUNTER_BEGIN,
    COUNTER_END,
};

struct counter_rule {
    __u8 kind;
    __u8 pair;
};

#define SYSCALL_POINTS_MAX 16
/* A system call has a number for each way into the kernel: the native one, that of 32-bit programs, and
 * x32's. Some of i386's can also be made as one operation of socketcall(2) or ipc(2). */
#define SYSCALL_WAYS 4
#define SYSCALL_NONE (~0ULL)
#define SYSCALL_X32_BIT 0x40000000
#define SYSCALL_32_BIT(number, operation) (1ULL << 48 | (__u64)(operation) << 32 | (number))
#define SYSCALL_OPERATION (0xffffULL << 32)
#define I386_SOCKETCALL 102
#define I386_IPC 117

struct syscall_point {
    __u64 numbers[SYSCALL_WAYS]; /* the native one first */
    __u32 counter;
    bool hooked; /* a hook on its function has taken over from the tracepoint */
};

struct counter {
    __u64 count;
    __s64 last_ns, last_virtual_ns;
    __u64 queued, virtual_sum_ns; /* latency: the events that moved the number in flight, and their times */
    __u64 keyed, keyed_sum_ns;    /* END: requests that began with the same key, and their latency */
    __u64 misfits;                /* BEGIN: its key was in flight already. END: it was not. */
    __u64 paired, paired_sum_ns;  /* END: requests that began on the same thread, and their latency */
    __u64 last_tag;               /* of the last breakpoint that counted here, */
    __u32 last_thread;            /* and who hit it */
} CACHE_LINE;
