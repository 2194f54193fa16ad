/* One or more profiles in memory, read from causald's files or Coz's (docs/profile-format.md).
 * Each file adds its runs; locations and progress points that runs share are stored once.
 * Every string is valid UTF-8 and belongs to the profile. */
#pragma once

#include "profile/measurement.h"
#include "profile/recording.h"
#include "profile/task_state.h"

#define PROFILE_MAX_LINE_BYTES (1 << 20)
#define PROFILE_MAX_BYTES (1 << 30) /* of one file, after decompression */
#define PROFILE_MAX_RUNS 4096
#define PROFILE_MAX_POINTS 1024
#define PROFILE_MAX_EVENTS 20000000 /* of all recordings */
#define PROFILE_MAX_SLICES 200000

#define PROFILE_PROCESS "process:"
#define PROFILE_QUOTA "wait:cpu-quota" /* the location of the time lost to a cgroup's quota */
#define PROFILE_CUT                                                                                          \
    "[unknown callers]" /* the last frame of a stack that could not be followed to its end                   \
                         */

/* What a parked task needs from others. */
enum task_need {
    NEED_ITEM, /* a reply, or more work */
    NEED_ROOM, /* to hand on its own */
    NEED_END,  /* of work that it started */
    NEED_TURN, /* at a lock */
    NEED_SLOT, /* of a pool */
};

/* What threads waited for at a path. All is zero for a path of samples, and any string may be NULL. */
struct profile_sleep {
    enum wait_call call;
    const struct profile_location *location; /* after the function that waited */
    const char *syscall, *awaited, *variable;
    bool named;       /* `awaited` comes from the stack, and so tells what sort of lock it is */
    const char *file; /* and the line where that function did */
    int64_t line;
    enum task_need need; /* of a parked task, as is the offset of the word that it waits on in its lock */
    int offset;
};

struct profile_command {
    const char *program;
    GPtrArray *files; /* that its arguments name, the most telling first */
    double samples;   /* if a path has it: of all commands like it */
};

/* A stack of a recording. */
struct profile_path {
    uint32_t id;
    GPtrArray *frames;    /* struct profile_frame, innermost first */
    GPtrArray *locations; /* struct profile_location: those whose time it is */
    double samples, sleeps;
    double parked;            /* tasks that were seen there, in all looks together */
    double timers, timers_ns; /* the same for an event loop's timers, and the sum of their lengths */
    struct profile_sleep sleep;
    struct profile_command *command; /* unless NULL, the path has no frames, and stands for such commands */
};

/* What a request asks for, without anything that could be a user's data. */
struct profile_label {
    const char *name;     /* as "POST /checkout", or a statement's shape */
    const char *protocol; /* as "HTTP" or "PostgreSQL" */
    bool opaque;          /* it only tells requests apart, and their handler has to name them */
};

/* A goroutine or virtual thread that one look found at a path, and that stands for so many. */
struct profile_parked {
    uint32_t look, path;
    uint32_t object; /* the same for those that wait for one thing; 0 if unknown */
    float weight;
    char state; /* enum task_state */
};

struct profile_recording {
    struct recording *model;
    GPtrArray *points;       /* struct profile_point, in the model's order */
    GPtrArray *paths;        /* from id 1 on */
    GPtrArray *thread_names; /* from id 1 on; each may be NULL */
    GArray *parked;          /* struct profile_parked, by look */
    uint32_t looks, timer_looks;
    GPtrArray *commands;   /* struct profile_command, from id 1 on */
    GPtrArray *labels;     /* struct profile_label, from id 1 on */
    GPtrArray *addresses;  /* from id 1 on: as "port 80", "/run/app.sock" or "10.0.0.2:5432" */
    const char *cgroup;    /* whose quota last throttled it, or NULL */
    char *listener;        /* an address on which the target listened, or NULL */
    double quota_cpus;     /* that one's; or else the tightest that holds all of the target; or 0 */
    GHashTable *functions; /* name -> its number among the model's stacks */
    double samples;
    size_t records, damaged, gaps; /* of slices: read, left out, and missed before one that continues */
    size_t unreadable;             /* lines among its records, any of which may have been a slice */
    bool complete;
    bool lists_sockets; /* its format has a table of them */
};

/* A piece of a run's build: a binary in scope, the script that was started, or a file or class that has run.
 */
struct profile_part {
    const char *name; /* the same wherever the program is installed */
    const char *path, *id;
    bool is_program; /* a binary or that script, which every run of it has, whatever it samples */
    bool replaced;   /* during the run, so `id` stands for both */
};

struct profile_run {
    const char *source; /* the file or id that it was read from */
    bool from_coz, from_watch;
    bool sifted;          /* a report wrote it, and has left out the wild trials */
    json_t *header, *end; /* the records; NULL where the file has none */
    json_t *cost;         /* the last record that tells it, which may be the end; or NULL */
    GHashTable *parts;    /* struct profile_part, by its path */
    unsigned joined; /* runs that were found to be tiers of one service have the same number here; else 0 */
    size_t trials;   /* those that count */
    GHashTable *location_ids;            /* struct profile_location -> its id in this run */
    struct profile_recording *recording; /* NULL if it has none that can be used */
};

struct profile_point {
    unsigned index;
    const char *name;
    const char *label; /* the name, with no more folders of a FILE:LINE than tell it from the others */
    bool latency;
    bool one_of_several; /* so a sentence about it must name it */
    bool whole_work;     /* no point was given, so the work as a whole is the progress */
    bool endpoint;       /* a latency that was found by itself, and not given */
    bool capacity;       /* `requests`: its gains are those of the rate at which the service saturates */
    bool throughput;     /* or instead those of the rate that its clients get, who wait for each reply */
    bool end_to_end;     /* each run of a command is one unit of progress */
};

struct profile_location {
    unsigned index;
    const char *name, *label, *kind;
    const char *function, *file, *module; /* may be NULL */
    int64_t line;                         /* 0 if unknown */
    double samples;
    bool uncounted;                       /* the profile has no samples at all */
    const char *short_name, *full_name;   /* see labels_function(); both NULL without the second */
    const char *debug_package;            /* what would name a nameless function, or NULL */
    const struct profile_location *whole; /* of a wait in one tier: the same in all; else NULL */
};

struct profile_frame {
    unsigned index;
    const char *function, *file, *module; /* the last two may be NULL */
    int64_t line;
    uint64_t address;
    const char *outer;     /* the function that its own was inlined into, or NULL */
    const char *full_name; /* see labels_function() */
    bool in_scope;
    bool library; /* managed code that is in scope only where no function of the application is */
    bool spins;   /* it waits by spinning */
};

static inline bool frame_is_own(const struct profile_frame *frame)
{
    return frame->in_scope && !frame->library;
}

struct profile_stack {
    const char *thread; /* may be NULL */
    double count, cpu_ns;
    size_t depth;
    const struct profile_frame *frames[]; /* innermost first */
};

struct profile_wait {
    const char *call, *site, *object; /* the last may be NULL */
    double count, wait_ns, credit_ns;
};

struct profile_gpu_sample {
    const char *kernel, *file, *instruction; /* the last two may be NULL */
    int64_t line;
    uint64_t address;
    double count;
};

struct profile_warning {
    const char *code, *message;
    bool is_note; /* see concerns.h */
};

struct profile_void {
    const char *reason;
    size_t trials;
};

/* Rows in order of first appearance, each found again by a key. */
struct profile_table {
    GPtrArray *rows;
    GHashTable *by_key;
};

struct profile {
    GPtrArray *runs;
    GArray *trials; /* of struct measurement, which names points, locations and runs by index */
    struct profile_table points, locations, frames, stacks, waits, gpu_samples, warnings, voids, namesakes;
    unsigned blocks;
    size_t events, slices; /* of all recordings */
    double samples;
    GStringChunk *strings;
};

struct profile *profile_new(void);
void profile_free(struct profile *profile);
void profile_cleanup(struct profile **profile);
#define auto_profile __attribute__((cleanup(profile_cleanup))) struct profile *

/* Adds the runs in a file, from its start. Damaged records are left out with a warning. After a
 * failure the profile is fit only to be freed. */
int profile_read(struct profile *profile, int fd, const char *source, struct error *error);

/* Fails if one run has been read twice, which would count its trials twice. */
int profile_check_repeats(const struct profile *profile, struct error *error);

/* Fails if two runs have different builds of a part, or different programs. */
int profile_check_builds(const struct profile *profile, struct error *error);

/* Gives a profile that has no stacks, as Coz's have not, one of a single frame for each location. */
void profile_complete_stacks(struct profile *profile);

/* Whether all of its runs are. An experiment's options are then no remedy. */
bool profile_is_from_coz(const struct profile *profile);
bool profile_is_from_watch(const struct profile *profile);

/* The point with that name, which is added if it is new. */
struct profile_point *profile_point(struct profile *profile, const char *name, bool latency);

void profile_add_void(struct profile *profile, const char *reason);

/* The last run failed. Its profile may not say so, as when the disk was full. */
void profile_set_failed(struct profile *profile, const char *reason);

bool profile_has_warning(const struct profile *profile, const char *code);

/* Adds a warning, unless the profile already has it. */
void profile_warn(struct profile *profile, const char *code, const char *format, ...) G_GNUC_PRINTF(3, 4);
