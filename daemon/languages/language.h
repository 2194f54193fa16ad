/* The interface of a language whose code is interpreted or compiled at run time. Each is a row in table.c,
 * with a folder here for its reader and, if its frames need finding, a header in bpf/languages.
 *
 *     sampler                 worker                  causald-languages
 *     two words a frame  -->  asks, and remembers --> reads the process, and names them
 *            ^------------------ struct runtime_facts ------'
 *
 * A reader runs only in causald-languages, which has no privileges, and must distrust all that it reads. */
#pragma once

#include "causald/languages.h"
#include "daemon/languages/remote.h"

/* As walk_add_managed() got it. Or else an address in code that is in no binary. */
struct managed_frame {
    uint64_t code, detail;
    uint64_t is_address; /* in `code` */
};

enum place_role {
    PLACE_OWN,      /* the application's code */
    PLACE_LIBRARY,  /* its time goes to the application's frame that called it, if there is one */
    PLACE_DISPATCH, /* a library's loop that calls the application: its callers get none of the time within */
    PLACE_ACTIVITY, /* the runtime's own work under a plain name, such as "garbage collection" */
    PLACE_LOCK,     /* an activity that is a wait for the language's `lock` */
};

struct managed_place {
    enum place_role role;
    const char *function;
    const char *file;         /* or NULL */
    unsigned line, decl_line; /* the one being run, and the function's first; 0: unknown */
    const char *full_name;    /* tells the function from others of its name in its file; or NULL */
    uint32_t class_digest;    /* of the class that `function` begins with; 0: the code is that of `file` */
};

#define PLACES_PER_FRAME 64
#define PLACE_MAX_TEXT 1024

/* Copies it, with its texts cut to length and made UTF-8. Those beyond PLACES_PER_FRAME are dropped. */
void places_add(GArray *places, struct managed_place place);
GArray *places_new(void);
/* "run (steps.js:2:16)", without a column of 0. Free it. */
char *places_full_name(const char *function, const char *file, unsigned line, unsigned column);

/* A task that its runtime has taken off all threads. */
struct managed_task {
    char state;      /* enum task_state */
    double weight;   /* it stands for so many */
    uint64_t object; /* the address of what it waits for, or 0 */
    GArray *frames;  /* struct managed_frame, innermost first */
};

#define TASKS_PER_LOOK 512
#define TIMER_MOST_US 5000000 /* longer ones are mostly the timeouts of idle connections */

struct language_reader {
    /* Called for each process, and again whenever it has mapped other code. It may keep anything in
     * `remote->state`. `facts` starts as zeros, and goes to the sampler, also for the process's forks.
     * -EAGAIN: the runtime has not started yet; ask again. -ENOENT: this is no such runtime. Any other
     * failure is told to the user, with the language's remedy. */
    int (*attach)(struct remote *remote, struct runtime_facts *facts, struct error *error);
    /* Adds the frame's places, innermost first: none for a frame that is to be left out, several for inlined
     * calls. It is called soon after the sample, which was taken at `time_ns`. Returns false if the frame
     * cannot be named; it then shows as unknown, and is asked about again when it is next seen. */
    bool (*describe)(struct remote *remote, struct managed_frame frame, int64_t time_ns, GArray *places);
    void (*release)(void *state); /* or NULL */
    bool
        sees_timers; /* look() lists only the tasks that await one, with its microseconds as their `object` */
    bool names_addresses;    /* else it is never asked about one */
    int64_t answers_last_ns; /* how long the worker may reuse one about two words; 0: for ever */
    /* The sampler finds its frames by a process's program alone, and describe() knows code that any process
     * has shown. So it is also asked about one that is not attached, whose `remote` may be empty. */
    bool needs_no_process;
    /* Appends a struct managed_task for each that is parked now, and hands over their frames. Returns false
     * if the process has none, or they cannot be read. May be NULL. */
    bool (*look)(struct remote *remote, GArray *tasks);
};

/* Gives a plain name to all that some threads do, or to some native functions of the runtime with their
 * callees. One of the two globs is NULL. */
struct activity {
    const char *name, *thread, *function;
};

struct language {
    const char *name;
    /* Globs for the names of the runtime's binaries, which are out of scope unless --scope names them. The
     * first `marks` of them tell that a process has this runtime. A row without any is for each process that
     * has code in no binary, and its failures are not told. */
    const char *const *binaries;
    unsigned marks;
    const char *sign; /* NULL, or text that such a binary must hold, where other programs have its name */
    const struct language_reader *reader; /* NULL: it is recognised, but its frames cannot be named */
    const char *remedy;                   /* for when they cannot; or NULL */
    const char *lock;                     /* the name of the one that all its threads share; or NULL */
    const struct activity *activities;    /* up to one without a name; or NULL */
};

/* Up to NULL. The first that fits a process is its language. */
extern const struct language *const languages[];
