/* What the BPF programs write to the ring buffer. */
#pragma once

#include "causald/sleeps.h"
#include "model/trials/credit.h"

enum record_type {
    RECORD_SAMPLE,
    RECORD_CALL,
    RECORD_FORK,
    RECORD_EXEC,
    RECORD_REMAP,
    RECORD_EXIT,
    RECORD_COMMAND,
    RECORD_GPU_CALL, /* these two are in gpu.h */
    RECORD_GPU_NAME,
    RECORD_SOCKET,
    RECORD_REPLY,
};

struct record {
    __u32 type, pid, tid;
    __u32 other; /* fork: the parent; call: the thread that last woke it; socket, reply: the cookie */
};

#define SAMPLE_MAX_WORDS 1024 /* a managed frame of causald/languages.h takes two */
#define COMM_SIZE 16

/* Cut off after `depth` words, or after the struct sleep_cause that follows those of a sleep. */
struct sample_record {
    struct record head;
    char comm[COMM_SIZE];
    __u64 goroutine; /* the register in which Go keeps that */
    __s64 time_ns;   /* these two are the recorder's */
    __u32 place;     /* unless 0, this is no sample: the thread fell asleep there */
    __u32 depth;
    bool in_kernel, in_probe;
    bool cut;                       /* there are more callers, which could not be found */
    __u64 frames[SAMPLE_MAX_WORDS]; /* innermost first; callers' addresses lie within their call */
    struct sleep_cause room;
};

static inline const struct sleep_cause *sample_cause(const struct sample_record *record)
{
    return (const void *)((const char *)record->frames + record->depth * sizeof(__u64));
}

/* Cut off before the path, unless it is a Unix socket. */
struct socket_record {
    struct record head;
    bool stream, tcp;
    struct sleep_cause ends;
};

/* A reply began after the slice in which its request was read. */
struct reply_record {
    struct record head;
    __s64 asked_ns, replied_ns;
};

/* Cut off after its arguments. Each text ends in a zero. */
struct command_record {
    struct record head;
    __s64 time_ns;
    __u32 folder_size, arguments_size;
    char program[512];
    char folder[1024];     /* its name, and then those above it */
    char arguments[16384]; /* of more, the first and the last */
};

struct call_record {
    struct record head;
    __u32 call; /* its row in the credit table */
    __u64 object, site;
    __s64 credit_ns; /* from its call edge, and the wake edges within it */
    struct call_facts facts;
};
