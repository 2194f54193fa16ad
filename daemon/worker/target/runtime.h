/* A process's runtime, as the worker knows it: by asking causald-languages, which does all the reading. */
#pragma once

#include "daemon/job/job.h"
#include "daemon/languages/language.h"
#include "daemon/worker/target/space.h"

/* What the runtimes of a job share. Zeros but for `job` at first. */
struct runtimes {
    const struct job *job;
    struct child *child;
    unsigned crashes;
    uint32_t last_id;
    const struct language *named;    /* one whose frames have names, or NULL */
    const struct language *foreseen; /* of those, one whose reader needs no process, or NULL */
    int64_t missed_ns;               /* when a new process last had a frame without a name */
    struct error refusal;            /* why the first runtime whose frames have no names has none */
};

struct runtime {
    struct runtimes *runtimes;
    const struct language *language;
    uint32_t id;
    pid_t pid;
    uint32_t space_id; /* in which the child last attached; 0 if it has not */
    unsigned crashes;  /* as they were then */
    unsigned caused;   /* of them, by questions about this one */
    bool attached;
    GHashTable *noted;   /* location/releases.c's */
    GHashTable *answers; /* location/managed.c's, each of which begins with its struct managed_frame */
};

void runtimes_clear(struct runtimes *runtimes);

struct runtime *runtime_new(struct runtimes *runtimes, const struct language *language, pid_t pid);
void runtime_free(struct runtime *runtime);
/* So that a fork which has ended before it is read still gets the names that its family has shown. */
void runtime_inherit(struct runtime *child, const struct runtime *parent);

/* As a reader's attach(). */
int runtime_attach(struct runtime *runtime, const struct space *space, struct runtime_facts *facts);

/* NAMES_TYPE, with one child for each struct managed_frame; NULL if the child cannot say. `space` may be
 * NULL. */
GVariant *runtime_name(struct runtime *runtime, const struct space *space, GArray *frames, int64_t time_ns);

/* TASKS_TYPE, or NULL if it has none that can be read. */
GVariant *runtime_tasks(struct runtime *runtime, const struct space *space);

/* The regular file at the process's own path, if its user may read that; else a negative errno. */
int runtime_open(const struct runtime *runtime, const char *path);

/* A hash of such a file, or NULL. Free it. The time when
 * the file was last written or put there goes to `written_ns`, by the clock of now_ns(). */
char *runtime_digest(struct runtime *runtime, const char *path, int64_t *written_ns);
