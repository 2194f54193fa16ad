/* The messages between the worker and causald-symbols. Each is a code, a module's id and a GVariant. */
#pragma once

#include "daemon/sandbox/sandbox.h"

/* How long one question may take, and what the child may use in all its life. */
#define READER_QUESTION_S 60
#define READER_CPU_S 600
#define READER_MEMORY_BYTES (UINT64_C(4) << 30)

/* in_scope, extent, function, file, line, decl_file, decl_line, spins */
#define PLACE_TYPE "(bttmsmsumsub)"
/* ranges, entries, place */
#define MATCH_TYPE "(ayay" PLACE_TYPE ")"

/* The worker's codes, with the question's and the answer's values. "ay" is an array of C structs. */
enum question {
    ASK_OPEN,     /* (path, no debug files, four filters, alias), with the file -> (build id, Go, segments) */
    ASK_DEBUG,    /* () -> (has symbols, has lines) */
    ASK_DESCRIBE, /* (detailed, addresses) -> places */
    ASK_FUNCTION_CODE, /* function -> ranges */
    ASK_LINE_CODE,     /* (file, line) -> ranges */
    ASK_FIND_FUNCTION, /* (name, detailed) -> match */
    ASK_FIND_LINE,     /* (file, line) -> match */
    ASK_NEAR_NAMES,    /* (name, detailed) -> the functions that it may be a slip for */
    ASK_USDTS,         /* () -> [(provider, name, address, semaphore)] */
    ASK_UNWIND_ROWS,   /* () -> rows */
    ASK_CALL_SITES,    /* name -> sites */
    ASK_IMPORTS,       /* names -> [imported] */
    ASK_HOLDS,         /* (address, bytes) -> whether they are there */
    ASK_DATA_NAME,     /* address -> name or nothing */
    ASK_PROOF,         /* (address, semaphore, site) -> proof */
    QUESTION_COUNT,
};

/* The child's codes. A negative errno comes with its text. The worker meets a want with an empty message,
 * which carries the file, or a negative errno as its code. */
enum reply {
    REPLY_ANSWER,
    WANT_TARGET_FILE, /* a path in the target's mount namespace */
    WANT_HOST_FILE,   /* a path in the daemon's */
    WANT_DOWNLOAD,    /* a build id */
};

struct message {
    int32_t code;
    uint32_t module;
    GVariant *value;
    int fd; /* or -1 */
};

void message_clear(struct message *message);
#define auto_message __attribute__((cleanup(message_clear))) struct message

/* Consumes a floating value. */
int message_send(struct wire *wire, struct message message, int64_t deadline_ns);

/* How the worker sees a question through. */
struct conversation {
    int64_t deadline_ns;
    const char *type; /* of the answer */
    /* Returns a descriptor or a negative errno. It may move the deadline. */
    int (*meet_want)(struct conversation *conversation, const struct message *want);
    void *context;
};

/* A child that crashes, hangs or talks nonsense is freed and becomes NULL, and then `error` is not set. */
int message_ask(struct child **child, struct message question, struct conversation *conversation,
                GVariant **answer, struct error *error);

/* In the child: the file that the worker meets a want with, or a negative errno. */
int message_want(int code, GVariant *value);

/* Returns 0 with a floating answer, or a negative errno. Left NULL, nothing is sent. */
typedef int message_answer_fn(void *context, struct message *question, GVariant **answer,
                              struct error *error);

/* The child's life: enters the sandbox, and answers until the worker has gone. Returns the exit status. */
int message_serve(const struct sandbox_limits *limits, message_answer_fn *answer, void *context);

GVariant *array_to_variant(GArray *array);
GArray *array_from_variant(GVariant *bytes, size_t element_size);
