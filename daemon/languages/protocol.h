/* The messages between the worker and causald-languages. They have the form of daemon/symbols/protocol.h,
 * with a number for the process in the place of the module's. */
#pragma once

#include "daemon/symbols/protocol.h"

#define LANGUAGES_QUESTION_S 5
#define LANGUAGES_CPU_S 3600
#define LANGUAGES_MEMORY_BYTES (UINT64_C(2) << 30)

/* The language's row, the inner pid, and mappings: start, end, bias, module, runtime, path */
#define ATTACH_TYPE "(uia(tttubs))"
/* For each frame, nothing or its places: role, function, file, line, decl_line, full_name, class_digest */
#define FRAME_PLACES_TYPE "a(usmsuumsu)"
#define NAMES_TYPE "am" FRAME_PLACES_TYPE
/* For each parked task: state, weight, object, and its frames as the words of a sample */
#define TASKS_TYPE "a(ydtat)"

enum language_question {
    ASK_ATTACH,  /* ATTACH_TYPE, with the memory -> the bytes of a struct runtime_facts */
    ASK_NAMES,   /* (the language's row, the sample's time, the bytes of some struct managed_frame) ->
                    NAMES_TYPE */
    ASK_DIGEST,  /* (), with a file -> a hash of it, in hex */
    ASK_TASKS,   /* () -> TASKS_TYPE */
    TELL_FORGET, /* has no answer */
};

/* Beside REPLY_ANSWER. */
enum language_want {
    WANT_BINARY = REPLY_ANSWER + 1, /* a module's id */
    WANT_OWN_FILE,                  /* a path */
    WANT_READABLE_FILE,             /* likewise */
};
